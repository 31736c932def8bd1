// Fires the probes of probes.yml: the collector's phases, and `require`.
#pragma once

namespace vmprof::ruby {

// Hooks into the VM if the `probes` channel is on, and out of the collector if not. May raise.
void update_event_probes();

}  // namespace vmprof::ruby
