#include "diff/diff_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "diff/diff_page.hpp"
#include "diff/diff_text.hpp"
#include "diff/type_comparisons.hpp"
#include "input/profile_reader.hpp"
#include "selection/extract.hpp"
#include "selection/sample_types.hpp"
#include "terminal.hpp"
#include "vmprof/formats/output_file.hpp"
#include "vmprof/io/file_io.hpp"
#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

std::string describe(const SampleType& type) { return printable(type.name + " in " + type.unit); }

// The new side's usual one if the old has it too, or else the old side's.
std::string common_type(const Profile& before, const Profile& after, const std::string& asked) {
  const SampleType old_type = choose_measure(before, asked).type();
  const SampleType new_type = choose_measure(after, asked).type();
  for (const SampleType& type : {new_type, old_type}) {
    if (std::ranges::count(before.sample_types(), type) > 0 &&
        std::ranges::count(after.sample_types(), type) > 0) {
      return type.name;
    }
  }
  throw Error("cannot compare " + describe(old_type) + " with " + describe(new_type) +
              "; see --type and --unit");
}

// Our own folded text counts nanoseconds, and would pass for a million times as many samples.
void check_same_unit(const Measure& before, const Measure& after) {
  const auto [less, more] = std::minmax({before.total(), after.total()});
  if (before.type().name == "samples" && more >= implausible_samples && less < more / 10'000) {
    throw Error("one side seems to count nanoseconds, and the other samples; pass --unit=ns");
  }
}

DiffText render_types(std::span<const TypeComparison> types, const DiffRequest& request,
                      bool has_colour) {
  ReportOptions layout = request.layout;
  layout.colour = has_colour;
  const TypeComparison& shown = types.front();
  DiffText diff =
      render_diff(shown.comparison, shown.before, shown.after, request.fail_above_percent, layout);
  for (const TypeComparison& other : types.subspan(1))
    diff.text += mention_other_type(other.comparison, other.before, other.after);
  return diff;
}

Profile mean_run(const RunSet& runs, const std::string& asked_type) {
  const Profile& merged = runs.merged();
  return copy_part(
      merged, {.types = asked_type.empty() ? merged.sample_types()
                                           : types_along_with(choose_measure(merged, asked_type)),
               .divisor = static_cast<std::int64_t>(runs.size())});
}

}  // namespace

int diff_command(const DiffRequest& request) {
  if (request.new_path.empty())
    throw Error("diff needs two profiles, as in: vmprof diff old.pb.gz new.pb.gz");
  check(request.selection);
  const bool writes_text = find_format(request.output) == OutputFormat::text;
  if (!request.output.empty()) {
    if (!writes_text && find_format(request.output) != OutputFormat::html) {
      throw Error("diff writes a .html or a .txt, not '" + printable(request.output) + "'");
    }
    check_writable(request.output);
  }
  RunSet before(request.old_path, request);
  RunSet after(request.new_path, request);
  if (!before.why_empty().empty() && !after.why_empty().empty()) throw Error(after.why_empty());
  const std::string type = common_type(before.merged(), after.merged(), request.sample_type);
  const DiffSide old_side{choose_measure(before.merged(), type), before.size()};
  const DiffSide new_side{choose_measure(after.merged(), type), after.size()};
  // A run that recorded nothing must not pass for one that got faster.
  for (const auto& [side, path] :
       {std::pair(&old_side, &request.old_path), std::pair(&new_side, &request.new_path)}) {
    if (side->measure.total() == 0 && request.selection == Selection()) {
      throw Error(printable(*path) + " has no samples of " + side->measure.subject());
    }
  }
  check_same_unit(old_side.measure, new_side.measure);

  const std::vector<TypeComparison> types = compare_types(before, after, type, request);
  const DiffText diff = render_types(types, request, !writes_text && wants_colour(STDOUT_FILENO));

  if (writes_text) {
    save_bytes(diff.text, request.output);
  } else if (!request.output.empty()) {
    const Profile old_mean = mean_run(before, request.sample_type);
    const Profile new_mean = mean_run(after, request.sample_type);
    const std::string plain = render_types(types, request, false).text;
    save_bytes(render_diff_page({&old_mean, &new_mean, types, plain, request.normalizes}),
               request.output);
  }
  if (!writes_text && !request.is_quiet) print(diff.text);
  if (diff.failure.empty()) return EXIT_SUCCESS;
  write_all(STDERR_FILENO, fmt::format("vmprof: past --fail-above={}: {}\n",
                                       request.fail_above_percent.value_or(0), diff.failure));
  return EXIT_FAILURE;
}

}  // namespace vmprof
