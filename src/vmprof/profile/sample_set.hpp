// The hashed sample set. Samples with equal callstacks share one entry, which holds their
// totals and a site for each instruction of the leaf function that was hit. Nothing is stored per
// sample, and nothing is ever removed, so ids are stable.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vmprof/profile/hash.hpp"
#include "vmprof/profile/hash_index.hpp"
#include "vmprof/profile/types.hpp"

namespace vmprof {

enum class StackId : std::uint32_t {};
enum class SiteId : std::uint32_t {};

struct Callstack {
  std::span<const LocationId> callers;  // innermost first, without the leaf
  FunctionId leaf{};
  LabelSetId labels{};
};

struct Site {
  StackId stack{};
  LocationId leaf{};
};

// Spans that it returns last until the next add().
class SampleSet {
 public:
  using Hasher = std::uint64_t (*)(std::span<const std::byte>, std::uint64_t seed);

  struct Capacity {
    std::size_t stacks = UINT32_MAX - 1;
    std::size_t frames = UINT32_MAX - 1;
    std::size_t sites = UINT32_MAX - 1;
  };

  explicit SampleSet(std::size_t values_per_sample, Hasher hasher = hash_bytes)
      : width_(values_per_sample), hasher_(hasher) {}

  // `leaf` lies in `callstack.leaf`. Returns nothing, having changed nothing, if the sample is new
  // and does not fit.
  std::optional<SiteId> add(const Callstack& callstack, LocationId leaf,
                            std::span<const std::int64_t> values, const Capacity& capacity);
  void add(SiteId site, std::span<const std::int64_t> values);

  [[nodiscard]] std::uint32_t stack_count() const {
    return static_cast<std::uint32_t>(stacks_.size());
  }
  [[nodiscard]] Callstack stack(StackId id) const {
    const StoredStack& stored = stacks_[index_of(id)];
    return {std::span(frames_).subspan(stored.first_frame, stored.depth), stored.leaf,
            stored.labels};
  }
  [[nodiscard]] std::span<const std::int64_t> values(StackId id) const {
    return std::span(stack_values_).subspan(index_of(id) * width_, width_);
  }

  [[nodiscard]] std::uint32_t site_count() const {
    return static_cast<std::uint32_t>(sites_.size());
  }
  [[nodiscard]] Site site(SiteId id) const { return sites_[index_of(id)]; }
  [[nodiscard]] Callstack stack_of(SiteId id) const { return stack(site(id).stack); }
  // Fills `frames` with what `map` makes of each of the site's locations, innermost first. Returns
  // the site's labels.
  template <typename Map>
  LabelSetId map_frames(SiteId id, Map&& map, std::vector<LocationId>& frames) const {
    const Callstack callstack = stack_of(id);
    frames.assign(1, map(site(id).leaf));
    for (const LocationId caller : callstack.callers) frames.push_back(map(caller));
    return callstack.labels;
  }
  [[nodiscard]] std::span<const std::int64_t> values(SiteId id) const {
    return std::span(site_values_).subspan(index_of(id) * width_, width_);
  }

  // Grows with each add().
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  // Visits each site changed after `revision`, along with its unchanged neighbours.
  template <typename Visit>
  void visit_sites_changed_since(std::uint64_t revision, Visit visit) const {
    for (std::uint32_t block = 0; block < block_revisions_.size(); ++block) {
      if (block_revisions_[block] <= revision) continue;
      const std::uint32_t end = std::min(site_count(), (block + 1) * sites_per_block);
      for (std::uint32_t site = block * sites_per_block; site < end; ++site) visit(SiteId{site});
    }
  }

  [[nodiscard]] std::size_t memory_bytes() const;

 private:
  static constexpr std::uint32_t sites_per_block = 32;

  struct StoredStack {
    std::uint32_t first_frame;
    std::uint32_t depth;
    FunctionId leaf;
    LabelSetId labels;
  };

  [[nodiscard]] bool holds(StackId id, const Callstack& callstack) const;
  std::uint32_t insert_stack(const Callstack& callstack, std::uint64_t hash);
  std::uint32_t insert_site(Site site, std::uint64_t hash);

  std::size_t width_;
  Hasher hasher_;
  std::vector<LocationId> frames_;  // the callers of all stacks, end to end
  std::vector<StoredStack> stacks_;
  std::vector<std::int64_t> stack_values_;
  HashIndex stack_index_;
  std::vector<Site> sites_;
  std::vector<std::int64_t> site_values_;
  HashIndex site_index_;
  std::vector<std::uint64_t> block_revisions_;  // when each block of sites last changed
  std::uint64_t revision_ = 0;
};

}  // namespace vmprof
