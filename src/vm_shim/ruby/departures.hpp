#pragma once

namespace vmprof::ruby {

// `exit!` and `exec` leave without running anything of Ruby's or libc's. This replaces them with
// methods that first complete the profile, unless the program has its own. May raise.
void stop_before_departures();

}  // namespace vmprof::ruby
