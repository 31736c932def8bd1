#include "vmprof/output/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "vmprof/output/report_sections.hpp"
#include "vmprof/output/terminal_text.hpp"

namespace vmprof {

ReportContext::ReportContext(const Profile& profile, const ReportOptions& options)
    : options_(options), measure_(Measure::primary(profile)), names_(profile) {
  for (const LocationId id : profile.locations_with_source()) {
    const Location location = profile.location(id);
    std::string_view& text = source_by_line_[{location.function, location.line}];
    text = std::max(text, profile.text(profile.source_line(id)));  // any choice but by id
  }
}

std::string ReportContext::source(LocationId id) const {
  const Location location = profile().location(id);
  const auto line = source_by_line_.find({location.function, location.line});
  if (line == source_by_line_.end()) return {};
  std::string text(line->second);
  std::ranges::replace(text, '\t', ' ');
  return printable(text);
}

std::string ReportContext::share(const Measure& of, std::int64_t amount) const {
  std::string text = of.percent(amount);
  text.insert(0, 7 - std::min<std::size_t>(7, text.size()), ' ');
  if (amount >= of.total() / 5) return paint("31", text);
  return amount >= of.total() / 20 ? yellow(text) : text;
}

std::string ReportContext::with_source(std::size_t indent, std::string start,
                                       std::string_view source) const {
  constexpr std::size_t least_source_columns = 20;
  if (source.empty()) return start.erase(start.find_last_not_of(' ') + 1);
  const std::size_t used = indent + columns_of(start) + 2;
  const std::size_t room = report_columns - std::min(used, report_columns - least_source_columns);
  return start + "  " + paint("36", fit_start(source, room));
}

std::string ReportContext::paint(std::string_view code, std::string_view text) const {
  if (!options_.colour || text.empty()) return std::string(text);
  return std::string("\x1b[").append(code).append("m").append(text).append("\x1b[0m");
}

std::string render_report(const Profile& profile, const ReportOptions& options) {
  const ReportContext context(profile, options);
  std::string report = render_header(context);
  if (context.function_rows() == 0) return report;
  for (const auto render : {render_hotspots, render_wall_time, render_label_breakdowns}) {
    report += render(context);
  }
  return report;
}

bool wants_colour(int fd) {
  const char* const no_colour = std::getenv("NO_COLOR");
  const char* const terminal = std::getenv("TERM");
  if (no_colour != nullptr && *no_colour != '\0') return false;
  if (terminal != nullptr && std::string_view(terminal) == "dumb") return false;
  return isatty(fd) == 1;
}

}  // namespace vmprof
