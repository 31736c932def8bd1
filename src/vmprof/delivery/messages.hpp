// Warnings and reports on their way to the user, through the host's messenger thread.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "vmprof/delivery/standard_error.hpp"
#include "vmprof/options/options.hpp"
#include "vmprof/report/report.hpp"
#include "vmprof/runtime/sample_store.hpp"
#include "vmprof/wire/link_terms.hpp"
#include "vmprof/writers/outputs.hpp"

namespace vmprof {

// Renders on another thread, since that takes much stack, and waits for it.
std::string render_snapshot(const std::shared_ptr<const Profile>& snapshot,
                            const ReportOptions& layout);

// Thread-safe.
class Messages {
 public:
  Messages(Host& host, SampleStore& store) : host_(host), store_(store) {}

  // Says each text once, and notes it in the profile.
  void warn(const std::string& text);
  // A line that is no part of the profile. A host's thread waits briefly for it to be said.
  void say(const std::string& text);
  // Waits until it, and all before it, has been printed or has stalled. False if it stalled.
  bool print_report(const std::shared_ptr<const Profile>& snapshot, const Options& options);
  // The same for one that the recorder has rendered.
  bool print_report(std::string report);
  // Whether a report printed here would reach the user, and how.
  void describe_printing(Farewell& farewell);
  void wait_until_said();

  std::mutex& fork_lock() { return mutex_; }

 private:
  bool print(std::function<std::string(bool takes_colour)> render);

  Host& host_;
  SampleStore& store_;
  const StandardError standard_error_;
  std::mutex mutex_;
  std::set<std::string> said_;
};

}  // namespace vmprof
