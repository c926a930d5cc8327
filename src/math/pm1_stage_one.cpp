// x(0) and x are loaded apart, so that a bad load cannot spoil both sides of the identity alike.
#include "math/pm1_stage_one.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/bits.hpp"
#include "math/pm1_state.hpp"
#include "math/smooth.hpp"

namespace lehmer::pm1 {
namespace {

/// Short, since nothing is known yet of the engine's speed, and a stop has to wait for a test.
constexpr std::uint64_t kFirstBlock = 8;

/// With so many iterations from one test to the next, the products and the tests then cost about the same.
std::uint64_t block_for(std::uint64_t iterations) {
  return std::bit_floor(static_cast<std::uint64_t>(std::sqrt(iterations)));
}

class StageOne final : public Computation {
 public:
  StageOne(Engine& engine, const Snapshot& state, std::shared_ptr<const mpz_class> exponent)
      : engine_(engine), exponent_(std::move(exponent)), state_(state) {
    engine_.load(*x_, state.values.at(kPower));
    begin_blocks(state.values.at(kPower));
    state_.values.erase(kPower);
  }

  void advance(std::uint64_t count) override {
    while (count > 0) {
      if (in_block_ == 0) multiply(*product_, *x_);
      const std::uint64_t piece = std::min(count, block_ - in_block_);
      const std::vector<bool> bits = bits_below(*exponent_, bit_length(*exponent_) - state_.iteration, piece);
      engine_.square_and_triple_unverified(*x_, bits);
      for (const bool bit : bits) ones_[in_block_++] += bit ? 1 : 0;
      in_block_ %= block_;
      state_.iteration += piece;
      count -= piece;
    }
  }

  std::future<Snapshot> snapshot() override {
    Snapshot state = state_;
    const mpz_class& x = state.values[kPower] = engine_.read(*x_).get();
    engine_.load(*x_, x);
    auto [left, right] = both_sides();
    block_ = std::max(block_, block_for(state_.iteration - std::exchange(tested_, state_.iteration)));
    begin_blocks(x);
    return std::async(std::launch::deferred,
                      [state = std::move(state), left = std::move(left), right = std::move(right)]() mutable {
                        const mpz_class value = left.get();
                        if (value == 0) throw Fault(FaultKind::kImpossibleState, "a residue has become zero");
                        if (value != right.get()) throw Fault(FaultKind::kStrongCheck, "the Gerbicz-Li check failed");
                        return std::move(state);
                      });
  }

 private:
  void multiply(Residue& x, const Residue& y) {
    engine_.prepare(*factor_, y);
    engine_.multiply(x, *factor_);
  }

  void begin_blocks(const mpz_class& x) {
    engine_.load(*first_, x);
    engine_.load(*product_, 1);
    in_block_ = 0;
    ones_.assign(block_, 0);
  }

  std::pair<std::future<mpz_class>, std::future<mpz_class>> both_sides() {
    mpz_class sum = 0;
    for (const std::uint64_t ones : ones_) sum = 2 * sum + ones;
    const std::uint64_t top = std::max(block_, bit_length(sum));

    engine_.copy(*side_, *x_);
    engine_.square(*side_, (block_ - in_block_) % block_);
    multiply(*side_, *product_);
    std::future<mpz_class> left = engine_.read(*side_);

    engine_.load(*side_, 1);
    engine_.square_and_triple(*side_, bits_below(sum, top, top - block_));
    multiply(*side_, *product_);
    engine_.square_and_triple(*side_, bits_below(sum, block_, block_));
    multiply(*side_, *first_);
    return {std::move(left), engine_.read(*side_)};
  }

  Engine& engine_;
  std::shared_ptr<const mpz_class> exponent_;
  Snapshot state_;  ///< Without x.
  std::uint64_t tested_ = state_.iteration;
  std::uint64_t block_ = kFirstBlock;
  std::uint64_t in_block_ = 0;
  std::vector<std::uint64_t> ones_;  ///< For each place in a block, how many blocks have had a 1 there.

  std::unique_ptr<Residue> x_ = engine_.new_residue();
  std::unique_ptr<Residue> first_ = engine_.new_residue();
  std::unique_ptr<Residue> product_ = engine_.new_residue();
  std::unique_ptr<Residue> side_ = engine_.new_residue();
  std::unique_ptr<Spectrum> factor_ = engine_.new_spectrum();
};

}  // namespace

mpz_class stage_one_exponent(Exponent p, std::uint64_t b1) {
  if (p == 2) return 0;  // Any other power of 3 is zero modulo M2, which the checks would take for a fault.
  return 2 * std::uint64_t{p} * smooth_multiplier(b1);
}

std::unique_ptr<Computation> take_up_stage_one(Engine& engine, const Snapshot& state,
                                               std::shared_ptr<const mpz_class> exponent) {
  return std::make_unique<StageOne>(engine, state, std::move(exponent));
}

}  // namespace lehmer::pm1
