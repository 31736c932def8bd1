#include "report/annotated_source.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "report/source_search.hpp"
#include "selection/pattern.hpp"
#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/error.hpp"
#include "vmprof/report/caller_chain.hpp"
#include "vmprof/report/function_costs.hpp"
#include "vmprof/report/report_sections.hpp"
#include "vmprof/report/tally.hpp"

namespace vmprof {
namespace {

constexpr std::size_t cost_columns = 15;
constexpr std::size_t number_columns = 7;
constexpr std::size_t text_columns = 160;

struct LineCost {
  std::int64_t self = 0;
  std::int64_t total = 0;
  Tally<std::pair<std::uint64_t, std::string_view>> instructions;  // by address and opcode
  std::uint64_t last_site = 0;  // so that a recursive line counts once in a stack
};

struct FunctionLines {
  std::map<std::int32_t, LineCost> lines;
  Tally<std::pair<std::string, std::string>> callers;  // by place and source
};

std::vector<FunctionCost> find_functions(const ReportContext& context, const std::string& pattern) {
  const Profile& profile = context.profile();
  const std::vector<bool> matching = matching_functions(profile, pattern);
  std::vector<FunctionCost> named;
  std::vector<FunctionCost> matched;
  for (const FunctionCost& cost : function_costs(context.measure())) {
    if (cost.total == 0) continue;
    if (context.names().name(cost.function) == pattern ||
        context.names().place(cost.function) == pattern) {
      named.push_back(cost);
    }
    if (matching[index_of(cost.function)]) matched.push_back(cost);
  }
  std::vector<FunctionCost> found = named.empty() ? matched : named;
  if (found.empty()) throw Error(explain_no_match(profile, pattern));
  std::sort(found.begin(), found.end(), [&](const FunctionCost& a, const FunctionCost& b) {
    return std::tuple(b.self, b.total, context.names().rank(a.function)) <
           std::tuple(a.self, a.total, context.names().rank(b.function));
  });
  return found;
}

FunctionLines tally_lines(const ReportContext& context, FunctionId function) {
  const Profile& profile = context.profile();
  const bool is_script = profile.function(function).kind == FunctionKind::script;
  FunctionLines tally;
  std::map<LocationId, std::int64_t> callers;
  std::uint64_t site = 0;
  context.measure().for_each_site([&](const Callstack& stack, LocationId leaf, std::int64_t cost) {
    ++site;
    const auto add_total = [&](LocationId frame) {
      const Location location = profile.location(frame);
      if (location.function != function) return;
      LineCost& line = tally.lines[std::max(location.line, 0)];
      if (std::exchange(line.last_site, site) != site) add_saturating(line.total, cost);
    };
    add_total(leaf);
    for (const LocationId frame : stack.callers) add_total(frame);
    if (stack.leaf != function) return;
    const Location location = profile.location(leaf);
    LineCost& line = tally.lines[std::max(location.line, 0)];
    add_saturating(line.self, cost);
    if (is_script && location.address != 0) {
      line.instructions.add({location.address, profile.text(location.opcode)}, cost);
    }
    if (const auto caller = calling_line(profile, stack)) add_saturating(callers[*caller], cost);
  });
  for (const auto& [id, cost] : callers) {
    const Location caller = profile.location(id);
    tally.callers.add({context.names().place(caller.function, caller.line), context.source(id)},
                      cost);
  }
  return tally;
}

NumberedLines sampled_lines(const Profile& profile, FunctionId function,
                            const FunctionLines& tally) {
  NumberedLines lines;
  for (const auto& [line, cost] : tally.lines) {
    if (line > 0) lines[line];
  }
  for (const LocationId id : profile.locations_with_source()) {
    const Location location = profile.location(id);
    if (location.function != function || location.line <= 0) continue;
    lines[location.line] = profile.text(profile.source_line(id));
  }
  return lines;
}

std::string cost_cell(const ReportContext& context, std::int64_t amount) {
  return amount == 0 ? std::string(7, ' ') : context.share(context.measure(), amount);
}

std::string line_rows(const ReportContext& context, std::int64_t number, const LineCost& cost,
                      std::string_view text) {
  std::string row =
      cost_cell(context, cost.self) + " " + cost_cell(context, cost.total) +
      context.dim(align_right(number == 0 ? "?" : std::to_string(number), number_columns)) + "  " +
      fit_start(printable(text), text_columns);
  row.erase(row.find_last_not_of(' ') + 1).append("\n");
  auto instructions = cost.instructions.largest(context.bytecode_rows());
  std::sort(instructions.begin(), instructions.end());
  const std::size_t indent = std::min(text.find_first_not_of(' '), text.size()) + 4;
  for (const auto& [instruction, amount] : instructions) {
    // Less is mostly noise, and would hide the source among its instructions.
    if (amount < context.measure().total() / 200) continue;
    row += context.dim(align_right(context.measure().percent(amount), 7) +
                       std::string(cost_columns + number_columns - 7 + indent, ' ') + "pc " +
                       std::to_string(instruction.first) + "  " + printable(instruction.second)) +
           "\n";
  }
  return row;
}

std::string caller_rows(const ReportContext& context, const FunctionLines& tally) {
  std::string text = context.dim("  It has no lines in this profile.") + "\n";
  for (const auto& [caller, amount] : tally.callers.largest(context.function_rows())) {
    text += context.share(context.measure(), amount) + "  " +
            context.with_source(9, "at " + caller.first, caller.second) + "\n";
  }
  return text;
}

std::string render_function(const ReportContext& context, const FunctionCost& cost,
                            const std::vector<std::string>& source_folders) {
  const Profile& profile = context.profile();
  const Measure& measure = context.measure();
  const auto amount = [&](std::int64_t part) {
    return measure.format(part) + " (" + measure.percent(part) + ")";
  };
  std::string text = "\n" + context.bold(context.names().full(cost.function)) + ": self " +
                     amount(cost.self) + ", total " + amount(cost.total) + "\n";
  FunctionLines tally = tally_lines(context, cost.function);
  if (tally.lines.rbegin()->first == 0) return text + caller_rows(context, tally);

  FoundSource source = find_source(profile, cost.function,
                                   sampled_lines(profile, cost.function, tally), source_folders);
  text += context.warning_lines(source.warning) + context.dim("   self   total   line") + "\n";
  if (tally.lines.contains(0)) source.lines[0];
  std::int32_t previous = 0;
  for (const auto& [line, code] : source.lines) {
    if (previous != 0 && line - 1 != previous) {
      text += context.dim(align_right("…", cost_columns + number_columns)) + "\n";
    }
    text += line_rows(context, line, tally.lines[line], code);
    previous = line;
  }
  return text;
}

}  // namespace

std::string render_annotated_source(const Profile& profile, const std::string& pattern,
                                    const std::vector<std::string>& source_folders,
                                    const ReportOptions& options) {
  const ReportContext context(profile, options);
  const std::vector<FunctionCost> found = find_functions(context, pattern);
  const std::size_t shown =
      std::min(found.size(), std::max<std::size_t>(context.function_rows(), 1));
  std::string text = render_header(context);
  for (std::size_t i = 0; i < shown; ++i)
    text += render_function(context, found[i], source_folders);
  if (shown < found.size()) {
    text += "\n" + std::to_string(found.size() - shown) +
            " more match; --trace-report=F,S,B shows F.\n";
  }
  return text;
}

}  // namespace vmprof
