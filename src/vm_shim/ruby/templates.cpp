#include "vm_shim/ruby/templates.hpp"

#include <ruby/debug.h>

#include "vm_shim/ruby/text.hpp"
#include "vmprof/system/visited_folders.hpp"

namespace vmprof::ruby {
namespace {

// Only code that was loaded from a file has a real path.
bool is_evaluated(VALUE code) {
  return !NIL_P(rb_profile_frame_path(code)) && NIL_P(rb_profile_frame_absolute_path(code));
}

// Ruby and its shells make up names such as "-e", "(eval)", "(irb)" and "<compiled>".
bool is_ruby_source(std::string_view path) {
  if (path == "(erb)" || path == "(__TEMPLATE__)") return false;
  return path.empty() || path.ends_with(".rb") || path.find_first_of("-(<") == 0;
}

bool remove_number(std::string_view& name) {
  const std::size_t underscore = name.find_last_not_of("0123456789");
  if (underscore == std::string_view::npos || underscore + 1 == name.size()) return false;
  if (name[underscore] != '_') return false;
  name = name.substr(0, underscore);
  return true;
}

// Action View compiles a template to `_path__HASH_ID`, and Tilt to `__tilt_ID`.
bool is_generated(std::string_view name) {
  if (!name.starts_with('_') || !remove_number(name)) return false;
  return name == "__tilt" || (remove_number(name) && name.ends_with('_'));
}

}  // namespace

bool is_evaluated_template(VALUE code) {
  return is_evaluated(code) && !is_ruby_source(text_of(rb_profile_frame_path(code)));
}

// A wrapper begins above the first line, so that the template's lines keep their numbers.
bool is_template_method(VALUE method) {
  if (!is_evaluated(method)) return false;
  return is_generated(text_of(rb_profile_frame_method_name(method))) ||
         (is_evaluated_template(method) && FIX2LONG(rb_profile_frame_first_lineno(method)) < 1);
}

std::string_view template_name(std::string_view path) {
  const std::size_t views = path.rfind("/app/views/");
  if (views != std::string_view::npos) return path.substr(views + 1);
  // It is the first one seen, so that a template keeps its name when the program moves on.
  static const auto& folder = *new std::string(working_folder());
  return folder.empty() ? path : path_within(folder, path);
}

}  // namespace vmprof::ruby
