#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "input/pprof/pprof_decoder.hpp"
#include "merging/merge.hpp"
#include "support/validate.hpp"
#include "vmprof/formats/firefox/firefox.hpp"
#include "vmprof/formats/folded/folded.hpp"
#include "vmprof/formats/pprof/pprof_encoder.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/profile.hpp"
#include "vmprof/report/report.hpp"

namespace vmprof {

// `read()` may refuse its input with an Error. A profile that it does return must be valid, fit to
// show and merge, and the same when written and read again.
template <typename Read>
void read_and_use(Read read) {
  std::optional<Profile> profile;
  try {
    profile = read();
  } catch (const Error&) {
    return;
  }
  validate(*profile);
  render_report(*profile, {});
  render_firefox(*profile);
  left_out_of_folded(*profile);
  const Profile again = decode_pprof(PprofEncoder().encode_new(*profile), Producer::vmprof);
  if (render_folded(again) != render_folded(*profile)) std::abort();
  merge(*profile, again);
}

}  // namespace vmprof
