#include "vmprof/page/page_data.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/page/function_source.hpp"
#include "vmprof/page/page.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/profile/memory_names.hpp"
#include "vmprof/report/own_code.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

// Browsers cannot hold a string of much over 500 MB.
constexpr std::int64_t max_frames = 40'000'000;

// Raw counts of samples stand behind the other types, and the report's header gives them.
std::vector<std::size_t> shown_types(const Profile& profile, std::size_t count) {
  const bool has_time = profile.find_sample_type("cpu") || profile.find_sample_type("wall");
  std::vector<std::size_t> types;
  for (std::size_t type = 0; type < count; ++type) {
    const std::string& name = profile.sample_types()[type].name;
    if (!name.starts_with("vmprof.") && !(has_time && name == "samples")) types.push_back(type);
  }
  if (types.empty()) types.push_back(0);
  return types;
}

void write_values(JsonWriter& json, const SampleSet& samples, std::size_t type) {
  json.begin_array();
  for (std::uint32_t id = 0; id < samples.site_count(); ++id) {
    json.value(samples.values(SiteId{id})[type]);
  }
  json.end_array();
}

void write_types(JsonWriter& json, const Profile& profile, bool is_diff) {
  const std::size_t count = profile.sample_types().size() / (is_diff ? 2 : 1);
  json.key("types").begin_array();
  for (const std::size_t type : shown_types(profile, count)) {
    json.begin_object().field("name", printable(profile.sample_types()[type].name));
    json.field("unit", printable(profile.sample_types()[type].unit));
    write_values(json.key("values"), profile.samples(), type);
    if (is_diff) write_values(json.key("before"), profile.samples(), count + type);
    json.end_object();
  }
  json.end_array();
}

void write_functions(JsonWriter& json, const Profile& profile) {
  const FunctionNames names(profile);
  const OwnCode own(profile);
  json.field("isMostlyLibraries", own.split(Measure::primary(profile)).is_mostly_libraries);
  const std::vector<NumberedLines> sources = function_sources(profile);
  json.key("functions").begin_array();
  for (std::uint32_t index = 0; index < profile.functions().size(); ++index) {
    const FunctionId id{index};
    const Function function = profile.function(id);
    json.begin_object().field("name", names.name(id)).field("place", names.place(id));
    json.field("file", printable(profile.text(function.file)));
    json.field("kind", index_of(function.kind)).field("rank", names.rank(id));
    json.field("isOwn", own.is_own(id)).field("library", own.library(id));
    json.field("isScaffolding", own.is_scaffolding(id));
    json.key("source").begin_array();
    for (const auto& [line, text] : sources[index]) {
      json.begin_array().value(line).value(printable(text)).end_array();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

void write_locations(JsonWriter& json, const Profile& profile) {
  const std::span<const Location> all = profile.locations();
  json.key("locations").begin_object();
  json.key("function").array(all, [](const Location& at) { return index_of(at.function); });
  json.key("line").array(all, &Location::line);
  // A machine address means nothing to a reader.
  json.key("pc").array(all, [&](const Location& at) {
    return profile.function(at.function).kind == FunctionKind::script ? at.address : 0;
  });
  json.key("opcode").array(all,
                           [&](const Location& at) { return printable(profile.text(at.opcode)); });
  json.end_object();
}

void write_label_sets(JsonWriter& json, const Profile& profile) {
  json.key("labelSets").begin_array();
  for (std::uint32_t set = 0; set < profile.label_set_count(); ++set) {
    json.begin_array();
    for (const Label& label : profile.labels(LabelSetId{set})) {
      const std::string_view key = profile.text(label.key);
      json.begin_array().value(printable(key));
      json.value(printable(label_value(profile, LabelSetId{set}, key))).end_array();
    }
    json.end_array();
  }
  json.end_array();
}

// Sorted from the outermost frame, each stack needs only the frames that the one before lacks.
void write_stacks_and_sites(JsonWriter& json, const SampleSet& samples) {
  const auto outermost_first = [&](std::uint32_t id) {
    return samples.stack(StackId{id}).callers | std::views::reverse;
  };
  std::vector<std::uint32_t> order(samples.stack_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare, outermost_first);

  std::vector<std::uint32_t> positions(order.size());
  std::vector<std::ptrdiff_t> shared(order.size());
  json.key("stacks").begin_object().key("frames").begin_array();
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    positions[order[position]] = position;
    const auto callers = outermost_first(order[position]);
    auto frame = callers.begin();
    if (position > 0) {
      const auto previous = outermost_first(order[position - 1]);
      frame = std::ranges::mismatch(callers, previous).in1;
    }
    shared[position] = frame - callers.begin();
    for (; frame != callers.end(); ++frame) json.value(index_of(*frame));
  }
  json.end_array().key("shared").array(shared);
  json.key("callers").array(order, [&](std::uint32_t id) { return outermost_first(id).size(); });
  json.key("labels").array(
      order, [&](std::uint32_t id) { return index_of(samples.stack(StackId{id}).labels); });
  json.end_object();

  const auto sites = std::views::iota(std::uint32_t{0}, samples.site_count());
  json.key("sites").begin_object();
  json.key("stack").array(
      sites, [&](std::uint32_t id) { return positions[index_of(samples.site(SiteId{id}).stack)]; });
  json.key("leaf").array(sites,
                         [&](std::uint32_t id) { return index_of(samples.site(SiteId{id}).leaf); });
  json.end_object();
}

std::string warning_for(const Measure& measure) {
  const std::string& name = measure.type().name;
  if (retained_types.has(name)) return retainers_warning(measure.profile());
  for (const MemoryTypeNames& names : memory_types) {
    if (names.has(name)) return memory_warning(measure.profile(), names);
  }
  return time_warning(measure);
}

}  // namespace

void refuse_oversized(const SampleSet& samples) {
  std::int64_t frames = samples.site_count();
  for (std::uint32_t id = 0; id < samples.stack_count(); ++id) {
    frames += std::ssize(samples.stack(StackId{id}).callers);
  }
  if (frames <= max_frames) return;
  throw Error("the profile is too large for a browser: its callstacks have " +
              format_count(frames) + " frames, and a page holds " + format_count(max_frames));
}

std::string finish_page(JsonWriter& json, const Profile& profile, bool is_diff) {
  write_types(json, profile, is_diff);
  write_functions(json, profile);
  write_locations(json, profile);
  write_label_sets(json, profile);
  write_stacks_and_sites(json, profile.samples());
  return json.end_object().take().insert(0, page_before_data()).append(page_after_data());
}

void write_run(JsonWriter& json, const Profile& profile, const Profile& merged) {
  json.begin_object().field("header", render_header(ReportContext(profile, {})));
  json.field("startMs", profile.run().start_unix_ns / 1'000'000);
  json.field("defaultType", printable(Measure::primary(profile).type().name));
  json.key("warnings").begin_array();
  for (const std::size_t type : shown_types(merged, merged.sample_types().size())) {
    const Measure measure(merged, type);
    json.begin_array().value(printable(measure.type().name));
    json.value(warning_for(measure)).end_array();
  }
  json.end_array().end_object();
}

}  // namespace vmprof
