#include "vmprof/runtime/host.hpp"

namespace vmprof {

void Host::set_callbacks(const vmprof_host& callbacks) {
  const std::scoped_lock lock(mutex_);
  callbacks_ = callbacks;
}

bool Host::takes_reports() {
  const std::scoped_lock lock(mutex_);
  return callbacks_.report != nullptr;
}

bool Host::send(vmprof_text_fn vmprof_host::* callback, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (callbacks_.*callback == nullptr) return false;
  (callbacks_.*callback)(callbacks_.context, text.c_str(), text.size());
  return true;
}

bool Host::send_message(const std::string& text) { return send(&vmprof_host::message, text); }

bool Host::send_report(const std::string& text) { return send(&vmprof_host::report, text); }

std::optional<std::string> Host::read_source(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  if (callbacks_.source == nullptr) return std::nullopt;
  std::size_t size = 0;
  const char* text = callbacks_.source(callbacks_.context, file.c_str(), &size);
  if (text == nullptr) return std::nullopt;
  return std::string(text, size);
}

}  // namespace vmprof
