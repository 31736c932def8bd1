#include "vmprof/writers/writer.hpp"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/memory_names.hpp"

namespace vmprof {

// The thread's, until its last job is done.
struct Writer::Outcome {
  std::string message;
  bool has_failed = false;
  bool is_finished = false;
  std::atomic<std::int64_t> samples_written{0};

  template <typename Work>
  bool attempt(const std::string& name, Work work) {
    try {
      work();
      return true;
    } catch (const std::bad_alloc&) {
      if (!std::exchange(has_failed, true)) message = "cannot write " + name + ": out of memory";
    } catch (const std::exception& error) {
      if (!std::exchange(has_failed, true)) message = error.what();
    }
    return false;
  }

  void append(const std::string& name, Sink& sink, const Chunk& chunk, std::int64_t samples) {
    attempt(name, [&] {
      if (std::string notice = sink.append(chunk); !notice.empty()) message = std::move(notice);
      samples_written = samples;
    });
  }
};

namespace {

// Of time and of allocations.
std::int64_t samples_in(const Profile& profile) {
  std::int64_t samples = 0;
  for (std::size_t type = 0; type < profile.sample_types().size(); ++type) {
    const std::string& name = profile.sample_types()[type].name;
    if (name == "samples" || name == alloc_types.samples) samples += profile.total(type);
  }
  return samples;
}

}  // namespace

Writer::Writer(const std::string& name, std::shared_ptr<Sink> sink)
    : name_(printable(name)), sink_(std::move(sink)), outcome_(std::make_shared<Outcome>()) {}

void Writer::check() {
  if (is_streamed()) worker_.keep();  // since its descriptor lasts only as long as the thread
  job_ = worker_.post([sink = sink_] { sink->check(); });
}

void Writer::flush(const Profile& profile) {
  if (!is_streamed() || !job_.is_done()) return;
  const auto chunk = std::make_shared<const Chunk>(profile, cursor_);
  Chunk::Cursor end = chunk->end();
  samples_in_all_ = samples_in(profile);
  job_ =
      worker_.post([name = name_, sink = sink_, outcome = outcome_, chunk,
                    samples = samples_in_all_] { outcome->append(name, *sink, *chunk, samples); });
  cursor_ = std::move(end);
}

// The profile no longer changes, so the thread can cut the last chunk itself.
void Writer::finish(const std::shared_ptr<const Profile>& whole) {
  samples_in_all_ = samples_in(*whole);
  job_ = worker_.post_or_run([name = name_, sink = sink_, outcome = outcome_, whole,
                              cursor = cursor_, samples = samples_in_all_] {
    if (sink->is_streamed()) outcome->append(name, *sink, Chunk(*whole, cursor), samples);
    outcome->is_finished = outcome->attempt(name, [&] { sink->finish(*whole); });
  });
}

std::optional<std::string> Writer::take_message() {
  if (!job_.is_done() || outcome_->message.empty()) return std::nullopt;
  return std::exchange(outcome_->message, {});
}

bool Writer::has_succeeded() const { return job_.is_done() && outcome_->is_finished; }

std::string Writer::stall_message() const {
  const std::int64_t missing = samples_in_all_ - outcome_->samples_written;
  const std::string stalled = fmt::format("cannot write {}: it has taken nothing for {} seconds",
                                          name_, stall_patience_ns / ns_per_second);
  return missing <= 0 ? stalled
                      : fmt::format("{}, and lacks {}", stalled, count_of(missing, "sample"));
}

}  // namespace vmprof
