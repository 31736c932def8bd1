#include "vmprof/output/function_costs.hpp"

#include <algorithm>
#include <unordered_map>

namespace vmprof {

std::vector<FunctionCost> function_costs(const Measure& measure) {
  const Profile& profile = measure.profile();
  std::vector<FunctionCost> costs(profile.functions().size());
  for (std::uint32_t id = 0; id < costs.size(); ++id) costs[id].function = FunctionId{id};

  std::unordered_map<std::uint64_t, std::int64_t> calls;  // by caller << 32 | callee
  std::vector<std::uint32_t> last_counted_in(costs.size());
  std::uint32_t stack_number = 0;
  measure.for_each_stack([&](const Callstack& stack, std::int64_t amount) {
    std::size_t callee = index_of(stack.leaf);
    add_saturating(costs[callee].self, amount);
    add_saturating(costs[callee].total, amount);
    last_counted_in[callee] = ++stack_number;
    for (const LocationId frame : stack.callers) {
      const std::size_t caller = index_of(profile.location(frame).function);
      if (last_counted_in[caller] != stack_number) {
        last_counted_in[caller] = stack_number;
        add_saturating(costs[caller].total, amount);
        add_saturating(calls[caller << 32 | callee], amount);
      }
      callee = caller;
    }
  });
  for (const auto& [call, amount] : calls) {
    std::int64_t& heaviest = costs[call >> 32].heaviest_callee;
    heaviest = std::max(heaviest, amount);
  }
  return costs;
}

}  // namespace vmprof
