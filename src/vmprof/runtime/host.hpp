// A host's callbacks, for messages, reports and source text.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "vmprof/vmprof.h"

namespace vmprof {

// Thread-safe. Callbacks run one at a time.
class Host {
 public:
  void set_callbacks(const vmprof_host& callbacks);

  bool takes_reports();
  // These return false if the host has no such callback.
  bool send_message(const std::string& text);
  bool send_report(const std::string& text);
  std::optional<std::string> read_source(const std::string& file);

  std::mutex& fork_lock() { return mutex_; }

 private:
  bool send(vmprof_text_fn vmprof_host::* callback, const std::string& text);

  std::mutex mutex_;
  vmprof_host callbacks_{};
};

}  // namespace vmprof
