// A state holds the stack, and each digest of the hash chain so far. The middles are in the archive.
#include "math/proof_builder.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "math/powers.hpp"
#include "math/proof_format.hpp"
#include "math/proof_layout.hpp"

namespace lehmer {
namespace {

constexpr Exponent kDigestBits = 256;
/// Reading and checking a residue takes a thread longer than the card needs for its leaf.
constexpr std::size_t kReadAhead = 4;

std::string subtree_name(int height) { return fmt::format("subtree-{}", height); }
/// Of the last residue and so many middles.
std::string digest_name(int middles) { return fmt::format("digest-{}", middles); }

std::uint64_t leaves_before(int level) { return (std::uint64_t{1} << level) - 1; }

std::string digest_in(const Snapshot& state, int middles) {
  return to_bytes(state.values.at(digest_name(middles)), kDigestBits);
}

}  // namespace

int ProofBuilder::level_after(std::uint64_t leaves) { return std::bit_width(leaves + 1) - 1; }

Phase ProofBuilder::phase(std::uint64_t first, int power, std::uint64_t iteration) {
  Phase phase{first, first + leaves_before(power), "proof"};
  if (const int next = level_after(iteration - first) + 1; next < power) phase.pause = first + leaves_before(next);
  return phase;
}

void ProofBuilder::check(const Snapshot& state, std::uint64_t first, Exponent p) {
  const std::uint64_t leaves = state.iteration - first;
  const int level = level_after(leaves);
  for (int middles = 1; middles <= level; ++middles)
    static_cast<void>(residue_of(state, digest_name(middles), kDigestBits));
  for (int i = 0; i < std::popcount(leaves - leaves_before(level)); ++i)
    static_cast<void>(residue_of(state, subtree_name(i), p));
}

void ProofBuilder::forget(Values& values) {
  std::erase_if(values, [](const Values::value_type& value) {
    return value.first.starts_with("subtree-") || value.first.starts_with("digest-") || value.first == kLevelsMade;
  });
}

ProofBuilder::ProofBuilder(Engine& engine, Snapshot state, std::uint64_t first, int power,
                           const mpz_class& last_residue, ProofArchive& archive)
    : engine_(engine),
      state_(std::move(state)),
      archive_(archive),
      power_(power),
      level_(level_after(state_.iteration - first)),
      leaf_(state_.iteration - first - leaves_before(level_)) {
  read_ahead();
  if (level_ == 0)
    state_.values[digest_name(0)] = from_bytes(chained_hash({}, to_bytes(last_residue, engine.exponent())));
  for (int i = 0; i <= level_; ++i) stack_.push_back(engine.new_residue());
  for (int i = 0; i < std::popcount(leaf_); ++i)
    engine.load(*stack_[i], state_.values.extract(subtree_name(i)).mapped());
}

void ProofBuilder::read_ahead() {
  while (coming_.size() < kReadAhead && (leaf_ + coming_.size()) >> level_ == 0) {
    const std::uint64_t point = proof_point(engine_.exponent(), level_, leaf_ + coming_.size());
    coming_.push_back(std::async(std::launch::async, &ProofArchive::residue, &archive_, point));
  }
}

void ProofBuilder::advance(std::uint64_t count) {
  for (state_.iteration += count; count > 0 && !stuck_; --count) take_leaf();
}

void ProofBuilder::take_leaf() {
  const std::optional<mpz_class> residue = coming_.front().get();
  coming_.pop_front();
  stuck_ = !residue;
  if (!residue) {
    archive_.tell(fmt::format("The stored residue of iteration {} is damaged or missing.",
                              proof_point(engine_.exponent(), level_, leaf_)));
    return;
  }
  const std::uint64_t leaf = leaf_++;
  read_ahead();
  int top = std::popcount(leaf);
  engine_.load(*stack_[top], *residue);
  for (int height = 0; height < std::countr_one(leaf); ++height, --top) {
    raise(engine_, *stack_[top - 1], challenge(digest_in(state_, level_ - height)), *factor_);
    engine_.prepare(*factor_, *stack_[top]);
    engine_.multiply(*stack_[top - 1], *factor_);
  }
}

std::future<Snapshot> ProofBuilder::snapshot() {
  std::vector<std::future<mpz_class>> reads;
  for (int i = 0; i < std::popcount(leaf_) && !stuck_; ++i) reads.push_back(engine_.read(*stack_[i]));
  return std::async(
      std::launch::deferred, [state = state_, reads = std::move(reads), whole = leaf_ >> level_ != 0, stuck = stuck_,
                              level = level_, power = power_, p = engine_.exponent(), &archive = archive_]() mutable {
        if (stuck) {
          state.values[kLevelsMade] = level;
        } else if (whole) {
          const mpz_class middle = reads.front().get();
          state.values[digest_name(level + 1)] = from_bytes(chained_hash(digest_in(state, level), to_bytes(middle, p)));
          const bool kept = archive.keep_middle(level, middle);
          if (!kept || level + 1 == power) state.values[kLevelsMade] = kept ? power : level;
        } else {
          for (int i = 0; auto& read : reads) state.values[subtree_name(i++)] = read.get();
        }
        return std::move(state);
      });
}

}  // namespace lehmer
