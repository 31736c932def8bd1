// A hook on Ruby's internal events, which slows the program only while it is installed.
#pragma once

#include <ruby.h>
#include <ruby/debug.h>

namespace vmprof::ruby {

class Hook {
 public:
  using Function = void (*)(VALUE data, rb_trace_arg_t* event);

  constexpr Hook(Function function, rb_event_flag_t event) : function_(function), event_(event) {}

  [[nodiscard]] bool is_installed() const { return is_installed_; }

  void set_installed(bool is_wanted) {
    if (is_wanted == is_installed_) return;
    // With RAW_ARG, Ruby casts it back.
    const auto erased =
        reinterpret_cast<rb_event_hook_func_t>(reinterpret_cast<void (*)()>(function_));
    if (is_wanted) {
      rb_add_event_hook2(erased, event_, Qnil,
                         static_cast<rb_event_hook_flag_t>(RUBY_EVENT_HOOK_FLAG_SAFE |
                                                           RUBY_EVENT_HOOK_FLAG_RAW_ARG));
    } else {
      rb_remove_event_hook(erased);
    }
    is_installed_ = is_wanted;
  }

 private:
  Function function_;
  rb_event_flag_t event_;
  bool is_installed_ = false;
};

}  // namespace vmprof::ruby
