#include "vmprof/profile/frame_series.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace vmprof {

std::optional<MarkedFrame> FrameSeries::rank(MarkedFrame frame) {
  const auto place = std::ranges::upper_bound(slowest, frame.duration_ns, std::greater(),
                                              &MarkedFrame::duration_ns);
  if (place == slowest.end() && slowest.size() >= slowest_kept) return frame;
  if (frame.activities.size() > activities_kept) {
    std::ranges::stable_sort(frame.activities, std::greater(), &Activity::time_ns);
    frame.activities.resize(activities_kept);
  }
  slowest.insert(place, std::move(frame));
  if (slowest.size() <= slowest_kept) return std::nullopt;
  MarkedFrame displaced = std::move(slowest.back());
  slowest.pop_back();
  return displaced;
}

}  // namespace vmprof
