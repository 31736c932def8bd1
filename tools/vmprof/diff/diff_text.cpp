#include "diff/diff_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "diff/findings.hpp"
#include "diff/main_cause.hpp"
#include "vmprof/io/terminal_text.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

using Changes = std::vector<Change>;

constexpr std::size_t most_minor_rows = 5;
// A smaller change that functions have in common is not worth a word.
constexpr double least_common_change = 0.005;

std::string signed_percent(double part, double whole) {
  if (whole <= 0) return part > 0 ? "new" : "";
  const double percent = 100 * part / whole;
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 999.5 ? 1 : 0);
}

std::string rounded_amount(const Measure& measure, double value) {
  constexpr double largest = 9e18;
  return measure.format(std::llround(std::clamp(value, -largest, largest)));
}

std::string went_from_to(const Measure& measure, const Change& whole) {
  return measure.subject() + " went from " + rounded_amount(measure, whole.before) + " to " +
         rounded_amount(measure, whole.after) +
         (whole.before > 0 ? ", " + signed_percent(whole.excess(), whole.before) : "");
}

bool is_unsure(const Change& change) { return change.evidence == Evidence::unsure; }

bool was_expected_to_change(const Change& change) {
  return std::abs(change.expected - change.before) > least_common_change * change.before;
}

class DiffWriter {
 public:
  DiffWriter(const Comparison& comparison, const DiffSide& before, const DiffSide& after,
             const ReportOptions& options)
      : comparison_(comparison),
        before_(before),
        after_(after),
        old_page_(before.measure.profile(), options),
        page_(after.measure.profile(), options),
        findings_(comparison, before.measure, after.measure) {}

  [[nodiscard]] std::string write() const {
    std::string text =
        header() + own_tables() + sure_tables(findings_.grown) + sure_tables(findings_.shrunk);
    text += table("Unsure: beyond sampling noise, but identical runs can differ as much",
                  where(comparison_.by_self, is_unsure), page_.function_rows());
    text +=
        table("Within the noise",
              where(comparison_.by_self,
                    [](const Change& change) {
                      return change.evidence == Evidence::noise && change.after != change.before;
                    }),
              std::min(most_minor_rows, page_.function_rows()));
    return text + "\n" + wrap("", findings_.verdict, report_columns);
  }

  // A small function is measured against a tenth of the program, or any new one would fail.
  [[nodiscard]] std::string failure(double percent) const {
    const Change& whole = comparison_.whole;
    if (whole.evidence == Evidence::sure && 100 * whole.excess() > percent * whole.before) {
      return "the whole program changed by " + signed_percent(whole.excess(), whole.before);
    }
    const SureChanges& grown = findings_.grown;
    for (const Changes* changes : {&grown.by_own, &grown.by_self, &grown.by_total}) {
      for (const Change& change : *changes) {
        const double base =
            std::max(change.expected, whole.before * comparison_.common_factor / 10);
        if (100 * change.excess() > percent * base) return describe(change);
      }
    }
    return {};
  }

 private:
  template <typename Keeps>
  static Changes where(Changes changes, Keeps keeps) {
    std::erase_if(changes, [&](const Change& change) { return !keeps(change); });
    return changes;
  }

  [[nodiscard]] std::string amount(double value) const {
    return rounded_amount(after_.measure, value);
  }
  [[nodiscard]] const ReportContext& page_of(const Change& change) const {
    return change.new_function ? page_ : old_page_;
  }
  static FunctionId function_of(const Change& change) {
    return change.new_function.value_or(change.old_function.value_or(FunctionId{}));
  }

  [[nodiscard]] std::string describe(const Change& change) const {
    const std::string name = page_of(change).names().brief(function_of(change));
    if (change.before <= 0) return name + " is new, at " + amount(change.after);
    return name + " changed by " + signed_percent(change.after - change.before, change.before) +
           (was_expected_to_change(change)
                ? ", where " + signed_percent(change.expected - change.before, change.before) +
                      " was expected"
                : "");
  }

  [[nodiscard]] std::string header() const {
    std::string text =
        page_.bold("vmprof:") + " " + went_from_to(after_.measure, comparison_.whole) + "\n";
    if (before_.runs + after_.runs > 2) {
      text += fmt::format("  runs: amounts are means of {} old and {} new\n", before_.runs,
                          after_.runs);
    }
    if (std::abs(comparison_.common_factor - 1) >= least_common_change) {
      text += wrap(
          "  common: ",
          signed_percent(comparison_.common_factor - 1, 1) +
              " across functions, as from the machine's speed; only a change beyond that counts",
          report_columns);
    }
    std::set<std::string> notes;
    for (const std::string& note : old_page_.profile().run().notes) notes.insert(printable(note));
    for (const std::string& note : page_.profile().run().notes) notes.insert(printable(note));
    if (comparison_.lacks_own) {
      notes.insert("The runs disagree on which code is your own. --trace-own=GLOB settles it.");
    }
    for (const std::string& note : notes) text += wrap("  note: ", note, report_columns);
    return text;
  }

  // Every percentage is of the row's old amount.
  [[nodiscard]] std::string row(const Change& change, bool has_expected) const {
    const FunctionNames& names = page_of(change).names();
    const std::string place = names.place(function_of(change));
    const double difference = change.after - change.before;
    const std::string percent =
        change.after == 0 ? "gone" : signed_percent(difference, change.before);
    const std::string expected =
        has_expected
            ? align_right(signed_percent(change.expected - change.before, change.before), 9)
            : "";
    const bool has_margin = change.after > 0 && change.margin < 9.99 * change.before;
    const std::string margin =
        has_margin ? fmt::format("±{:.0f}%", 100 * change.margin / change.before) : "";
    return align_right((difference >= 0 ? "+" : "") + amount(difference), 11) +
           align_right(percent, 9) + page_.dim(expected + align_right(margin, 7)) +
           align_right(amount(change.before), 11) + align_right(amount(change.after), 11) + "  " +
           page_.bold(names.name(function_of(change), 40)) +
           (place.empty() ? "" : "  " + page_.dim(place)) + "\n";
  }

  [[nodiscard]] std::string table(const std::string& title, const Changes& changes,
                                  std::size_t rows, Cause cause = Cause::none) const {
    if (changes.empty() || rows == 0) return {};
    const std::span<const Change> shown = std::span(changes).first(std::min(rows, changes.size()));
    const bool has_expected = std::ranges::any_of(shown, was_expected_to_change);
    const std::string heads =
        fmt::format("     change         {}  noise        old        new  function",
                    has_expected ? " expected" : "");
    std::string text = "\n" + page_.bold(title) + "\n" + page_.dim(heads) + "\n";
    for (const Change& change : shown) {
      text += row(change, has_expected);
      if (cause == Cause::none || page_.bytecode_rows() == 0) continue;
      const std::string line = main_cause(change, cause, {&before_, &old_page_}, {&after_, &page_});
      if (!line.empty()) text += page_.with_source(0, align_right("mostly", 20), line) + "\n";
    }
    return text;
  }

  [[nodiscard]] std::string own_tables() const {
    const auto own_table = [&](const std::string& word, const Changes& changes) {
      return table("Your own code, with the libraries that it calls: " + word, changes,
                   page_.function_rows(), Cause::by_own);
    };
    const std::string sure = own_table(findings_.grown.word, findings_.grown.by_own) +
                             own_table(findings_.shrunk.word, findings_.shrunk.by_own);
    return sure.empty() ? own_table("unsure", where(comparison_.by_own, is_unsure)) : sure;
  }

  [[nodiscard]] std::string sure_tables(const SureChanges& sure) const {
    std::string title = sure.word;
    title[0] = static_cast<char>(title[0] - 'a' + 'A');
    return table(title, sure.by_self, page_.function_rows(), Cause::by_self) +
           table(title + ", with what they call", sure.by_total,
                 std::min(most_minor_rows, page_.function_rows()));
  }

  const Comparison& comparison_;
  const DiffSide& before_;
  const DiffSide& after_;
  ReportContext old_page_;
  ReportContext page_;
  Findings findings_;
};

}  // namespace

DiffText render_diff(const Comparison& comparison, const DiffSide& before, const DiffSide& after,
                     std::optional<double> fail_above_percent, const ReportOptions& options) {
  const DiffWriter writer(comparison, before, after, options);
  return {writer.write(), fail_above_percent ? writer.failure(*fail_above_percent) : ""};
}

std::string mention_other_type(const Comparison& comparison, const DiffSide& before,
                               const DiffSide& after) {
  const Findings findings(comparison, before.measure, after.measure);
  if (findings.summary.empty()) return {};
  return wrap("Another type changed: ",
              went_from_to(after.measure, comparison.whole) + "; " + findings.summary +
                  ". See --type=" + printable(after.measure.type().name) + ".",
              report_columns);
}

}  // namespace vmprof
