// The report's section on what keeps the heap alive.
#include <fmt/core.h>

#include <map>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/memory_names.hpp"
#include "vmprof/report/report_sections.hpp"
#include "vmprof/report/tally.hpp"

namespace vmprof {
namespace {

struct Holder {
  std::int64_t samples = 0;
  Tally<std::string_view> paths;
  Tally<std::string_view> lines;
};

// By the text that a label gives a line.
std::map<std::string, LocationId, std::less<>> lines_of(const Profile& profile) {
  std::map<std::string, LocationId, std::less<>> lines;
  for (std::uint32_t id = 0; id < profile.locations().size(); ++id) {
    const Location location = profile.location(LocationId{id});
    if (location.line <= 0) continue;
    const std::string_view file = profile.text(profile.function(location.function).file);
    lines.try_emplace(fmt::format("{}:{}", file, location.line), LocationId{id});
  }
  return lines;
}

std::string retainers_heading(const ReportContext& context, const Subject& subject) {
  const Measure& retained = subject.measure;
  const auto walks = context.profile().run().counter(heap_walks_counter);
  const std::string title = "\n" + context.bold("Retainers:") + " ";
  if (retained.total() == 0 && !walks) {
    return title + "none\n" + context.warning_lines(retainers_warning(context.profile()));
  }
  std::string text = title + retained.format(retained.total()) + " can be reached from the roots\n";
  const auto live = Measure::find(context.profile(), inuse_types.space);
  if (live && live->total() - retained.total() > live->total() / 100) {
    text +=
        wrap("  left out: ",
             live->format(live->total() - retained.total()) +
                 " of the live heap, which is garbage that has not been collected yet, is newer "
                 "than the walk, or is held where the VM cannot list it",
             report_columns);
  }
  return text + context.warning_lines(retainers_warning(context.profile()));
}

}  // namespace

std::string retainers_warning(const Profile& profile) {
  const auto retained = Measure::find(profile, retained_types.space);
  if (retained && retained->total() == 0 &&
      !profile.run().counter(heap_walks_counter).has_value()) {
    return "The heap was not walked. That happens when the program ends in an orderly way, and "
           "for vmprof save or a script's own save.";
  }
  const auto samples = Measure::find(profile, retained_types.samples);
  return few_samples_warning(samples ? samples->total() : 0,
                             "A smaller --trace-bytes or a larger --trace-budget gives more.");
}

std::string render_retainers(const ReportContext& context) {
  const Profile& profile = context.profile();
  const auto retained = Measure::find(profile, retained_types.space);
  if (!retained) return {};
  const Subject subject{.measure = *retained,
                        .is_memory = true,
                        .samples = Measure::find(profile, retained_types.samples)};
  Tally<std::string_view> bytes;
  std::map<std::string_view, Holder> holders;
  retained->for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    const std::string_view name = label_value(profile, stack.labels, holder_label);
    bytes.add(name, amount);
    holders[name].paths.add(profile.text(profile.function(stack.leaf).name), amount);
    holders[name].lines.add(label_value(profile, stack.labels, allocated_at_label), amount);
  });
  if (subject.samples) {
    subject.samples->for_each_stack([&](const Callstack& stack, std::int64_t count) {
      add_saturating(holders[label_value(profile, stack.labels, holder_label)].samples, count);
    });
  }

  std::string text = retainers_heading(context, subject);
  if (bytes.empty()) return text;
  const std::string indent(subject.estimate_heading().size(), ' ');
  const std::size_t used = indent.size() + 9;
  const auto lines = lines_of(profile);
  text += "\n" + context.dim(subject.estimate_heading() + "  share  held by") + "\n";
  for (const auto& [name, amount] : bytes.largest(context.function_rows())) {
    const Holder& holder = holders[name];
    // A path is of no use without its middle, so a long one runs over.
    text += subject.estimate_cells(amount, holder.samples) + context.share(*retained, amount) +
            "  " + context.bold(printable(name)) + "\n";
    const auto row = [&](std::int64_t part, const std::string& rest) {
      if (part >= amount / 20)
        text += fmt::format("{}{}    {}\n", indent, context.share(*retained, part), rest);
    };
    for (const auto& [path, part] : holder.paths.largest(context.callstack_rows())) {
      if (path.size() > name.size() && path.starts_with(name))
        row(part, "in …" + printable(path.substr(name.size())));
    }
    for (const auto& [line, part] : holder.lines.largest(context.callstack_rows())) {
      const auto found = lines.find(line);
      if (found == lines.end()) {
        row(part, "made " + (line.empty() ? "by the host" : "at " + printable(line)));
        continue;
      }
      const Location location = profile.location(found->second);
      const std::string place = context.names().place(location.function, location.line);
      row(part, context.with_source(used + 2, "made at " + place, context.source(found->second)));
    }
  }
  return text;
}

}  // namespace vmprof
