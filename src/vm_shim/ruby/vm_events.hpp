// Fires the probes of probes.yml: the collector's phases, and `require`.
#pragma once

namespace vmprof::ruby {

// Hooks into the VM if the `probes` channel is on. May raise.
void install_event_probes();
// Unhooks the collector if it is off: on 3.1, that hook slows every allocation.
void remove_idle_event_probes();

}  // namespace vmprof::ruby
