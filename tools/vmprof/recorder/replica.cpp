#include "recorder/replica.hpp"

#include "vmprof/profile/chunk.hpp"
#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

constexpr std::size_t most_causal_rounds = 1'000'000;

}  // namespace

const Ingredient& Replica::apply(std::string_view chunk_bytes) {
  const Chunk chunk = Chunk::from_bytes(chunk_bytes);
  if (!growing_) current_.profile = growing_ = std::make_shared<Profile>(chunk.empty_replica());
  chunk.apply_to(*growing_);
  if (growing_->run().causal_rounds.size() > most_causal_rounds)
    throw Error("it has sent too many causal rounds");
  return current_;
}

}  // namespace vmprof
