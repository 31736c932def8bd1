#include "vmprof/formats/firefox/firefox_tables.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "vmprof/formats/firefox/thread_lanes.hpp"
#include "vmprof/report/measure.hpp"

namespace vmprof::firefox {
namespace {

struct Category {
  std::string_view name;
  std::string_view colour;
};

// The viewer takes the grey one for its default, and leaves a transparent one out of its graphs.
constexpr std::array known_categories{
    Category{"Other", "grey"},
    Category{"Script", "yellow"},
    Category{"Builtin", "lightblue"},
    Category{"Native", "blue"},
    Category{collector_category, "orange"},
    Category{"Waiting", "transparent"},
    Category{task_category, "purple"},
    Category{frame_marker_category, "green"},
};

std::string_view category_of(FunctionKind kind) {
  switch (kind) {
    case FunctionKind::script:
      return "Script";
    case FunctionKind::builtin:
      return "Builtin";
    case FunctionKind::native:
      return "Native";
    case FunctionKind::collector:
      return collector_category;
    default:
      return "Other";
  }
}

// `cell(row)` is written if `is_known(row)`, and otherwise null.
template <typename Rows, typename IsKnown, typename Cell>
void nullable_column(JsonWriter& json, std::string_view key, const Rows& rows, IsKnown is_known,
                     Cell cell) {
  json.key(key).begin_array();
  for (const auto& row : rows) is_known(row) ? json.value(cell(row)) : json.null();
  json.end_array();
}

void empty_table(JsonWriter& json, std::string_view key,
                 std::initializer_list<std::string_view> columns) {
  json.key(key).begin_object().field("length", 0);
  for (const std::string_view column : columns) json.key(column).raw("[]");
  json.end_object();
}

// A column that says the same in every row.
void fill_column(JsonWriter& json, std::string_view key, std::size_t rows, std::string_view value) {
  json.key(key).begin_array();
  for (std::size_t row = 0; row < rows; ++row) json.raw(value);
  json.end_array();
}

}  // namespace

Categories::Categories() {
  for (const Category& category : known_categories) names_[category.name];
}

void Categories::write(JsonWriter& json) const {
  json.key("categories").begin_array();
  for (const std::string_view name : names_.keys()) {
    const auto* const known = std::ranges::find(known_categories, name, &Category::name);
    json.begin_object().field("name", name);
    json.field("color", known == known_categories.end() ? "magenta" : known->colour);
    json.key("subcategories").raw(R"(["Other"])").end_object();
  }
  json.end_array();
}

std::size_t ThreadTables::push(std::size_t caller, LocationId id, bool is_waiting) {
  const Location location = profile_.location(id);
  const std::string_view category =
      is_waiting ? "Waiting" : category_of(profile_.function(location.function).kind);
  return stacks_[{caller,
                  frames_[{functions_[location.function], location.line, categories_[category]}]}];
}

std::size_t ThreadTables::stack(SiteId site) {
  const auto [entry, is_new] = stack_of_site_.try_emplace(site, no_stack);
  std::size_t& stack = entry->second;
  if (!is_new) return stack;
  const Site sampled = profile_.samples().site(site);
  const Callstack callstack = profile_.samples().stack(sampled.stack);
  for (const LocationId caller : std::views::reverse(callstack.callers)) {
    stack = push(stack, caller, false);
  }
  const std::string_view state = label_value(profile_, callstack.labels, state_label);
  const bool is_waiting = !state.empty() && state != "running" && state != "runnable";
  return stack = push(stack, sampled.leaf, is_waiting);
}

void ThreadTables::write_stacks(JsonWriter& json) const {
  const auto& stacks = stacks_.keys();
  json.key("stackTable").begin_object().field("length", stacks.size());
  nullable_column(
      json, "prefix", stacks, [](const auto& stack) { return stack.first != no_stack; },
      [](const auto& stack) { return stack.first; });
  json.key("frame").array(stacks, [](const auto& stack) { return stack.second; });
  json.key("category").array(stacks, [&](const auto& stack) {
    return frames_.keys()[stack.second].category;
  });
  fill_column(json, "subcategory", stacks.size(), "0");
  json.end_object();
}

void ThreadTables::write_frames(JsonWriter& json) const {
  const std::vector<StackFrame>& frames = frames_.keys();
  json.key("frameTable").begin_object().field("length", frames.size());
  json.key("func").array(frames, &StackFrame::function);
  json.key("category").array(frames, &StackFrame::category);
  nullable_column(
      json, "line", frames, [](const StackFrame& frame) { return frame.line > 0; },
      [](const StackFrame& frame) { return frame.line; });
  fill_column(json, "address", frames.size(), "-1");
  for (const char* key : {"subcategory", "inlineDepth", "innerWindowID"}) {
    fill_column(json, key, frames.size(), "0");
  }
  for (const char* key : {"nativeSymbol", "implementation", "column"}) {
    fill_column(json, key, frames.size(), "null");
  }
  json.end_object();
}

void ThreadTables::write_functions(JsonWriter& json) {
  const std::vector<FunctionId>& ids = functions_.keys();
  const auto file = [&](FunctionId id) { return profile_.text(profile_.function(id).file); };
  const auto line = [&](FunctionId id) { return profile_.function(id).first_line; };
  const auto kind = [&](FunctionId id) { return profile_.function(id).kind; };
  json.key("funcTable").begin_object().field("length", ids.size());
  json.key("name").array(ids, [&](FunctionId id) { return string(names_.name(id)); });
  // The viewer's JavaScript filter then hides the native frames.
  json.key("isJS").array(ids, [&](FunctionId id) { return kind(id) == FunctionKind::script; });
  json.key("relevantForJS").array(ids, [&](FunctionId id) {
    return kind(id) != FunctionKind::script && kind(id) != FunctionKind::native;
  });
  nullable_column(
      json, "fileName", ids, [&](FunctionId id) { return !file(id).empty(); },
      [&](FunctionId id) { return string(file(id)); });
  nullable_column(json, "lineNumber", ids, [&](FunctionId id) { return line(id) > 0; }, line);
  fill_column(json, "columnNumber", ids.size(), "null");
  fill_column(json, "resource", ids.size(), "-1");
  json.end_object();
}

void ThreadTables::write(JsonWriter& json) {
  write_stacks(json);
  write_frames(json);
  write_functions(json);
  empty_table(json, "resourceTable", {"lib", "name", "host", "type"});
  empty_table(json, "nativeSymbols", {"libIndex", "address", "name", "functionSize"});
  json.key("stringArray").array(strings_.keys());
}

}  // namespace vmprof::firefox
