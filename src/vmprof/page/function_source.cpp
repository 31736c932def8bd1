#include "vmprof/page/function_source.hpp"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/io/text_file.hpp"
#include "vmprof/profile/source_notes.hpp"
#include "vmprof/profile/utf8.hpp"

namespace vmprof {
namespace {

constexpr std::size_t line_bytes = 240;
constexpr std::size_t context_lines = 3;
// A longer run of lines without a sample is left out of a function.
constexpr std::size_t longest_gap = 40;
constexpr std::size_t added_lines = 8;
constexpr std::string_view blanks = " \t\v\f";

std::size_t indentation(std::string_view line) { return line.find_first_not_of(blanks); }

std::string expand_tabs(std::string_view line) {
  constexpr std::size_t tab_columns = 4;
  std::string text;
  for (const char c : cut_end(line, line_bytes)) {
    text.append(c == '\t' ? tab_columns - columns_of(text) % tab_columns : 1, c == '\t' ? ' ' : c);
  }
  return text;
}

// The profile's copy of a line is trimmed, and may have lost its end. It has none of a blank line,
// nor of the few that a template's engine adds after the last.
bool agrees(const TextFile& file, std::int32_t number, std::string_view recorded) {
  const char* const line = file.line(static_cast<std::size_t>(number));
  if (recorded.empty()) return static_cast<std::size_t>(number) <= file.line_count() + added_lines;
  if (line == nullptr) return false;
  std::string text = to_valid_utf8(line);
  text.erase(0, indentation(text)).erase(text.find_last_not_of(blanks) + 1);
  const bool was_cut = recorded.ends_with(ellipsis) && text.size() > line_bytes;
  if (!was_cut) return text == recorded;
  return text.starts_with(recorded.substr(0, recorded.size() - ellipsis.size()));
}

// By indentation, which needs no knowledge of the language. `last` is a line of the function.
std::size_t end_of_function(const TextFile& file, std::size_t first, std::size_t last) {
  const std::size_t margin = indentation(file.line(first));
  const std::size_t limit = std::min(file.line_count(), last + longest_gap);
  if (last > first && indentation(file.line(last)) <= margin) return last;
  for (std::size_t number = last + 1; number <= limit; ++number) {
    const std::string_view line = file.line(number);
    // A brace on a line of its own opens the body.
    if (indentation(line) <= margin && line[indentation(line)] != '{') return number;
  }
  return std::min(file.line_count(), last + context_lines);
}

void complete(NumberedLines& lines, const TextFile& file, std::int32_t first_line) {
  const auto copy = [&](std::size_t from, std::size_t to) {
    for (std::size_t number = from; number <= std::min(to, file.line_count()); ++number) {
      lines[static_cast<std::int32_t>(number)] = file.line(number);
    }
  };
  std::vector<std::size_t> sampled;
  for (const auto& [number, text] : lines) {
    const auto place = static_cast<std::size_t>(number);
    if (file.line(place) != nullptr) sampled.push_back(place);
  }
  if (sampled.empty()) return;

  // A file's top level has no first line, and the gaps in it hold other functions.
  const auto first = static_cast<std::size_t>(first_line);
  const bool is_function = first_line > 0 && first <= sampled.front();
  std::size_t previous = is_function ? first : sampled.front();
  if (!is_function) copy(previous - std::min(previous - 1, context_lines), previous);
  for (const std::size_t number : sampled) {
    if (number - previous <= (is_function ? longest_gap : 2 * context_lines)) {
      copy(previous, number);
    } else {
      copy(previous, previous + context_lines);
      copy(number - context_lines, number);
    }
    previous = number;
  }
  copy(previous, is_function ? end_of_function(file, first, previous) : previous + context_lines);
}

// Whether the profile left out a line that has text in this file.
bool fills_in(const TextFile& file, std::int32_t number, std::string_view recorded) {
  const char* const line = file.line(static_cast<std::size_t>(number));
  return recorded.empty() && line != nullptr && indentation(line) != std::string_view::npos;
}

bool agrees_with_all(const Profile& profile, const TextFile& file, const NumberedLines& sampled) {
  const bool has_doubts = profile.run().notes.contains(std::string(doubtful_source_note));
  return std::ranges::all_of(sampled, [&](const auto& line) {
    const auto& [number, text] = line;
    return number <= 0 ||
           (agrees(file, number, text) && !(has_doubts && fills_in(file, number, text)));
  });
}

void complete_from_disk(const Profile& profile, std::vector<NumberedLines>& sources) {
  std::vector<NumberedLines> with_unknown = sources;
  if (profile.run().notes.contains(std::string(doubtful_source_note))) {
    for (const Location& location : profile.locations())
      with_unknown[index_of(location.function)].try_emplace(location.line);
  }
  std::map<StringId, std::vector<std::size_t>> functions_by_file;
  for (std::size_t id = 0; id < sources.size(); ++id) {
    if (!sources[id].empty()) functions_by_file[profile.functions()[id].file].push_back(id);
  }
  for (const auto& [name, functions] : functions_by_file) {
    for (const std::string& path : source_paths(profile, profile.text(name))) {
      const TextFile file = TextFile::read(path);
      const bool is_unchanged = std::ranges::all_of(functions, [&](std::size_t id) {
        return agrees_with_all(profile, file, with_unknown[id]);
      });
      if (!is_unchanged) continue;
      for (const std::size_t id : functions) {
        complete(sources[id], file, profile.functions()[id].first_line);
      }
      break;
    }
  }
}

}  // namespace

std::vector<std::string> source_paths(const Profile& profile, std::string_view file) {
  std::vector<std::string> paths{std::filesystem::path(profile.run().start_folder) / file};
  if (paths[0] != file) paths.emplace_back(file);
  return paths;
}

NumberedLines complete_source(const Profile& profile, NumberedLines sampled, const TextFile& file,
                              std::int32_t first_line) {
  if (!agrees_with_all(profile, file, sampled)) return {};
  complete(sampled, file, first_line);
  for (auto& [number, text] : sampled) text = expand_tabs(text);
  return sampled;
}

std::vector<NumberedLines> function_sources(const Profile& profile) {
  std::vector<NumberedLines> sources(profile.functions().size());
  for (const LocationId id : profile.locations_with_source()) {
    const Location location = profile.location(id);
    if (location.line == 0) continue;
    std::string& text = sources[index_of(location.function)][location.line];
    text = std::max<std::string_view>(text, profile.text(profile.source_line(id)));
  }
  // A redacted function may lie between the lines of one that is not.
  if (!profile.find_string(redacted_name)) complete_from_disk(profile, sources);
  for (NumberedLines& lines : sources) {
    for (auto& [number, text] : lines) text = expand_tabs(text);
  }
  return sources;
}

}  // namespace vmprof
