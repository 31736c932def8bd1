#include "vmprof/options/suggestion.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace vmprof {
namespace {

// Two edits cover a pair of swapped letters.
constexpr std::size_t most_edits = 2;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string> names) {
  const std::string lowered = lower_case(typed);
  const std::string* nearest = nullptr;
  std::size_t fewest = most_edits + 1;
  for (const std::string& name : names) {
    const std::size_t edits = edit_distance(lowered, lower_case(name));
    if (edits < fewest) {
      fewest = edits;
      nearest = &name;
    }
  }
  if (nearest == nullptr) {
    // A name written out in full, such as --trace-output; the longest is the most specific.
    for (const std::string& name : names) {
      const bool longer = nearest == nullptr || name.size() > nearest->size();
      if (longer && lowered.starts_with(name) && lowered[name.size()] != '-') nearest = &name;
    }
  }
  return nearest == nullptr ? "" : "; did you mean " + *nearest + "?";
}

}  // namespace vmprof
