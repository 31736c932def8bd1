// The `timeline` channel: a span for each sample of time.
#pragma once

#include "vmprof/runtime/collector.hpp"

namespace vmprof {

class TimelineChannel final : public Collector, private SampleObserver {
 public:
  explicit TimelineChannel(Recorder& recorder) : recorder_(recorder) {}

  void begin(const Options& options) override {
    if (options.channels.timeline) recorder_.add_observer(*this);
  }
  void set_running(bool /*is_running*/) override {}
  void update() override {}

 private:
  void observe(SampleFolder& folder, const TimedSample& sample) override {
    folder.profile().add(Span{.track = folder.track(sample.thread, sample.tid),
                              .site = sample.site,
                              .start_ns = folder.unix_ns(sample.start_ns),
                              .duration_ns = sample.duration_ns,
                              .cpu_ns = sample.cpu_ns,
                              .samples = sample.samples});
  }

  Recorder& recorder_;
};

}  // namespace vmprof
