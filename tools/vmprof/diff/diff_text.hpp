#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "diff/comparison.hpp"
#include "vmprof/report/report.hpp"

namespace vmprof {

struct DiffSide {
  Measure measure;  // of all its runs, merged
  std::size_t runs = 1;
};

struct DiffText {
  std::string text;
  std::string failure;  // why it fails `fail_above_percent`; empty if it does not
};

[[nodiscard]] DiffText render_diff(const Comparison& comparison, const DiffSide& before,
                                   const DiffSide& after, std::optional<double> fail_above_percent,
                                   const ReportOptions& options);

// Whole lines on a sample type beside the one that is shown; none if it did not surely change.
[[nodiscard]] std::string mention_other_type(const Comparison& comparison, const DiffSide& before,
                                             const DiffSide& after);

}  // namespace vmprof
