// The lines of the report's header that say what to run next, where one cause dominates.
#include <fmt/core.h>

#include "vmprof/io/terminal_text.hpp"
#include "vmprof/profile/memory_names.hpp"
#include "vmprof/report/report_sections.hpp"

namespace vmprof {
namespace {

bool dominates(const Measure& measure, std::int64_t amount) {
  return measure.fraction(amount) >= 0.3;
}

std::string advice_on_collector(const Measure& measure, std::int64_t amount) {
  if (!dominates(measure, amount)) return {};
  const bool has_allocations = measure.profile().find_sample_type(alloc_types.space).has_value();
  return fmt::format("the collector took {}. {}", measure.percent(amount),
                     has_allocations ? "Allocations, below, has the lines that keep it busy."
                                     : "To see which lines keep it busy, run with "
                                       "--trace=cpu,alloc.");
}

std::string advice_on_host(const Measure& measure) {
  const Profile& profile = measure.profile();
  std::int64_t in_host = 0;
  measure.for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    if (profile.text(profile.function(stack.leaf).name) == host_placeholder)
      add_saturating(in_host, amount);
  });
  const bool has_native = profile.run().counter(native_leaves_counter).has_value();
  if (has_native || !dominates(measure, in_host)) return {};
  return fmt::format(
      "{} was in the host, outside any script. To see the host's own functions, run with "
      "--trace=cpu,native.",
      measure.percent(in_host));
}

std::string advice_on_locks(const ReportContext& context) {
  const std::optional<IdleWaits>& waits = context.waits();
  if (!waits) return {};
  const Measure& work = waits->at_work();
  std::int64_t for_locks = 0;
  std::int64_t for_vm = 0;
  work.for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    const std::string_view state = label_value(context.profile(), stack.labels, state_label);
    if (state == "lock" && !waits->waits_for_work(stack)) add_saturating(for_locks, amount);
    if (state == "vm_lock") add_saturating(for_vm, amount);
  });
  const std::int64_t waited = std::max(for_locks, for_vm);
  if (!dominates(work, waited)) return {};
  return fmt::format(
      "threads waited {} of their time for {}. To see which thread ran meanwhile, run with "
      "--trace=cpu,wall --trace-out=run.json, and open that in the Firefox Profiler.",
      work.percent(waited),
      for_vm > for_locks ? "the VM's lock, which lets only one run at a time" : "locks");
}

}  // namespace

std::string render_advice(const ReportContext& context, std::int64_t in_collector) {
  const Measure& measure = context.work();
  std::string text;
  for (const std::string& advice : {advice_on_collector(measure, in_collector),
                                    advice_on_host(measure), advice_on_locks(context)}) {
    if (!advice.empty()) text += wrap("  next: ", advice, report_columns);
  }
  return text;
}

}  // namespace vmprof
