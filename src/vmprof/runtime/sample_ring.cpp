#include "vmprof/runtime/sample_ring.hpp"

#include <boost/lockfree/spsc_queue.hpp>

namespace vmprof {

// The sampler empties the ring before each request, so a few samples' room is plenty.
constexpr std::size_t samples_held = 8;

// A header is pushed after its frames, so whoever pops one finds them all.
struct SampleRing::Queues {
  explicit Queues(std::size_t max_frames) : frames(max_frames * samples_held) {}

  boost::lockfree::spsc_queue<vmprof_frame> frames;
  boost::lockfree::spsc_queue<SampleHeader> headers{samples_held};
};

SampleRing::SampleRing(std::size_t max_frames) : queues_(std::make_unique<Queues>(max_frames)) {}

SampleRing::~SampleRing() = default;

bool SampleRing::push(const SampleHeader& header, std::span<const vmprof_frame> frames) {
  if (queues_->headers.write_available() == 0) return false;
  if (queues_->frames.write_available() < frames.size()) return false;
  queues_->frames.push(frames.data(), frames.size());
  SampleHeader counted = header;
  counted.frame_count = static_cast<std::uint32_t>(frames.size());
  return queues_->headers.push(counted);
}

bool SampleRing::pop(RawSample& sample) {
  if (!queues_->headers.pop(sample.header)) return false;
  sample.frames.resize(sample.header.frame_count);
  if (!sample.frames.empty()) queues_->frames.pop(sample.frames.data(), sample.frames.size());
  return true;
}

}  // namespace vmprof
