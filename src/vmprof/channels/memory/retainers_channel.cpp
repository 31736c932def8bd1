#include "vmprof/channels/memory/retainers_channel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "vmprof/channels/memory/heap_walk.hpp"
#include "vmprof/system/guarded.hpp"

namespace vmprof {
namespace {

constexpr std::int64_t walk_patience_ns = 5 * ns_per_second;
// A process may have several heaps, which are walked by their own threads.
constexpr std::int64_t last_walker_ns = ns_per_second / 10;

// Turns the places that a walk has found into stacks of one profile.
class HolderNamer {
 public:
  HolderNamer(Profile& profile, const HeapPaths& paths, const NameRules& rules)
      : profile_(profile), paths_(paths), rules_(rules) {}

  NamedStack name(const NamedStack& allocation, const HeapWalk::Place& place) {
    const auto is_line = [&](LocationId id) {
      const Location location = profile_.location(id);
      return location.line > 0 ||
             profile_.text(profile_.function(location.function).name) == redacted_name;
    };
    NamedStack stack;
    std::string line;
    if (const auto found = std::ranges::find_if(allocation.locations, is_line);
        found != allocation.locations.end()) {
      const Location location = profile_.location(*found);
      const std::string_view file = profile_.text(profile_.function(location.function).file);
      line = location.line > 0 ? fmt::format("{}:{}", file, location.line) : redacted_name;
    }
    // What hidden code has made, it has most likely named too.
    const std::vector<std::string>& texts = line == redacted_name ? hidden_ : texts_of(place.path);
    for (const std::string& text : texts) stack.locations.push_back(profile_.placeholder(text));
    std::ranges::reverse(stack.locations);
    std::size_t length = std::min(texts.size(), paths_.length_through_loop(place.path));
    if (place.holder_length > 0) length = std::min<std::size_t>(length, place.holder_length);
    stack.labels = {profile_.label(holder_label, texts[std::max<std::size_t>(1, length) - 1]),
                    profile_.label(allocated_at_label, line)};
    for (const Label label : allocation.labels) {
      if (profile_.text(label.key) == class_label) stack.labels.push_back(label);
    }
    return stack;
  }

 private:
  const std::vector<std::string>& texts_of(HeapPaths::Id path) {
    const auto [entry, is_new] = texts_.try_emplace(path);
    std::vector<std::string>& texts = entry->second;
    if (!is_new) return texts;
    texts = paths_.texts(path);
    const auto hidden =
        std::ranges::find_if(texts, [&](const auto& text) { return rules_.redacts(text.c_str()); });
    if (hidden == texts.end()) return texts;
    texts.erase(hidden, texts.end());
    texts.push_back(texts.empty() ? redacted_name : texts.back() + " > " + redacted_name);
    return texts;
  }

  Profile& profile_;
  const HeapPaths& paths_;
  const NameRules& rules_;
  const std::vector<std::string> hidden_{redacted_name};
  std::unordered_map<HeapPaths::Id, std::vector<std::string>> texts_;
};

}  // namespace

void RetainersChannel::begin(const Options& options) {
  wait_.reset();
  cost_ns_ = 0;
  is_on_ = is_due_ = false;
  if (!options.channels.has<RetainersChannel>()) return;
  if (vm_.list_references == nullptr)
    return store_.note("This VM does not list its references, so there are no retainers.");
  store_.with_profile([&](Profile&) { rules_ = {options.redact, {}}; });
  is_on_ = true;
}

void RetainersChannel::after_fork(bool in_child) {
  if (in_child) walkers_ = is_on_ = false;
}

void RetainersChannel::ask(vmprof_occasion occasion) noexcept {
  if (!is_on_) return;
  if (vm_.retainers_due != nullptr) return vm_.retainers_due(vm_.context, occasion);
  if (heap_->is_frozen()) return;  // the VM has freed it
  if (occasion == VMPROF_FROM_AFAR) {
    is_due_ = true;
  } else {
    guarded([&] { find(vm_.context); });
  }
}

bool RetainersChannel::is_complete() {
  if (!is_on_) return true;
  const std::int64_t now_ns = clock_.now_ns();
  // Whoever waited before has given up.
  if (!wait_ || now_ns - wait_->looked_ns > ns_per_second) {
    wait_ = Wait{now_ns, now_ns};
    ask(VMPROF_FROM_AFAR);
  }
  wait_->looked_ns = now_ns;
  if (walkers_ > 0) return false;
  const bool has_walked = walked_ns_ > wait_->asked_ns;
  if (has_walked ? now_ns - walked_ns_ < last_walker_ns
                 : now_ns - wait_->asked_ns < walk_patience_ns) {
    return false;
  }
  wait_.reset();
  if (has_walked) return true;
  store_.note(
      "The VM ran no script for five seconds after it was asked for its retainers, so those were "
      "left as they were. Give the program some work, such as a request, while you ask.");
  return true;
}

void RetainersChannel::walk(void* heap) {
  store_.name_samples();
  heap_->update();
  HeapWalk::Targets targets;
  NameRules rules;
  store_.with_profile([&](Profile&) { rules = rules_; });
  // Other threads may free their heaps' blocks meanwhile, and get new ones at those addresses.
  const auto blocks = heap_->blocks().live();
  for (const auto& [address, block] : blocks)
    targets[address].bytes = static_cast<double>(std::max<std::int64_t>(1, block->weight.bytes));
  HeapPaths paths;
  std::make_unique<HeapWalk>(vm_, heap, rules, targets, paths)->run();

  store_.with_aggregator([&](Aggregator& aggregator) {
    if (!is_on_) return;
    HolderNamer namer(aggregator.profile(), paths, rules);
    for (const auto& [address, block] : blocks) {
      const std::optional<HeapWalk::Place>& place = targets.at(address).place;
      if (!block->stack || (!place && block->heap != heap)) continue;
      block->heap = heap;
      heap_->set_holder(aggregator, *block,
                        place ? std::optional(namer.name(*block->stack, *place)) : std::nullopt);
    }
    aggregator.count(heap_walks_counter);
  });
}

void RetainersChannel::find(void* heap) {
  if (!is_on_) return;
  ++walkers_;
  const std::int64_t start_ns = clock_.now_ns();
  const bool is_whole = guarded([&] { walk(heap); });
  walked_ns_ = clock_.now_ns();
  cost_ns_ += walked_ns_ - start_ns;
  --walkers_;
  if (!is_whole) store_.note("There was no memory to walk the heap, so retainers may be missing.");
}

}  // namespace vmprof
