// A block's factor joins the product only when the block begins, so a stretch that ends on a block's end has no
// squarings to make up, and one that is shorter than a block is simply done twice.
#include "math/gerbicz.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/checksum_modulus.hpp"

namespace lehmer {
namespace {

std::string seal_name(const std::string& name) { return name + "-seal"; }
std::uint64_t seal_of(const mpz_class& value) { return kHostChecksum.reduce(value); }

/// About as many as 20 seconds hold. Only the first stretch goes by this: the others go by the one before.
std::uint64_t first_length(const Engine& engine) {
  constexpr double kBitsOnCard = 3e13;
  constexpr double kBitsOnCpu = 5e9;
  return static_cast<std::uint64_t>((engine.length() > 0 ? kBitsOnCard : kBitsOnCpu) / engine.exponent());
}

}  // namespace

void seal(Values& values, const std::string& name, mpz_class value) {
  values[seal_name(name)] = seal_of(value);
  values[name] = std::move(value);
}

void check_sealed(const Snapshot& state, const std::string& name, Exponent p) {
  const mpz_class& value = residue_of(state, name, p);
  if (value == 0) throw Fault(FaultKind::kImpossibleState, "the residue is 0");
  if (value_of(state, seal_name(name)) != seal_of(value)) {
    throw Fault(FaultKind::kImpossibleState, "the residue has changed since it was checked");
  }
}

void add_gerbicz_fields(Result& result, const FaultCounts& faults) {
  add_error_fields(result, faults);
  if (faults.empty()) result.fields.emplace_back("errors", Result::Object());
  auto& errors = std::get<Result::Object>(result.fields.back().second);
  errors.erase("strong-check");
  errors["gerbicz"] = faults.contains(FaultKind::kStrongCheck) ? faults.at(FaultKind::kStrongCheck) : 0;
}

CheckedSquaring::CheckedSquaring(Engine& engine, const Snapshot& state, std::uint64_t last)
    : engine_(engine), state_(state), last_(last) {
  state_.values.erase(kSquared);
  // Twice, so that a bad load cannot pass for the start.
  engine_.load(*x_, state.values.at(kSquared));
  engine_.load(*reloaded_, state.values.at(kSquared));
  begin_stretch(first_length(engine));
}

/// A stretch of n costs 1.7 n / L squarings in products and 1.5 L in its check, which is least near L = sqrt(n).
void CheckedSquaring::begin_stretch(std::uint64_t likely_length) {
  engine_.copy(*product_, *reloaded_);
  engine_.prepare(*origin_, *reloaded_);
  const std::uint64_t length = std::min(likely_length, last_ - std::min(last_, state_.iteration));
  block_ = std::bit_floor(static_cast<std::uint64_t>(2 + std::sqrt(2 * static_cast<double>(length))));
  done_ = 0;
}

void CheckedSquaring::advance(std::uint64_t count) {
  state_.iteration += count;
  while (count > 0) {
    if (done_ > 0 && done_ % block_ == 0) {
      engine_.prepare(*factor_, *x_);
      engine_.multiply(*product_, *factor_);
    }
    const std::uint64_t squarings = std::min(count, block_ - done_ % block_);
    engine_.square_unverified(*x_, squarings);
    done_ += squarings;
    count -= squarings;
  }
}

std::future<Snapshot> CheckedSquaring::snapshot() {
  const std::uint64_t block = std::min(block_, done_);
  const std::uint64_t ahead = block < block_ ? 0 : (block - done_ % block) % block;
  std::future<mpz_class> reading = peek();
  engine_.prepare(*factor_, *product_);
  engine_.square_unverified(*product_, block);
  engine_.multiply(*product_, *origin_);
  std::future<mpz_class> left = engine_.read(*product_);

  Snapshot state = state_;
  seal(state.values, kSquared, reading.get());
  engine_.load(*reloaded_, state.values.at(kSquared));
  // One stretch that was cut short, as by a save, says little of the next.
  begin_stretch(std::max(done_, block_ * block_ / 4));
  engine_.square_unverified(*reloaded_, ahead);
  engine_.multiply(*reloaded_, *factor_);
  return std::async(std::launch::deferred, [state = std::move(state), left = std::move(left),
                                            right = engine_.read(*reloaded_)]() mutable {
    const mpz_class product = left.get();
    if (product == 0) throw Fault(FaultKind::kImpossibleState, "the Gerbicz product is 0");
    if (product != right.get()) {
      throw Fault(FaultKind::kStrongCheck, fmt::format("the Gerbicz check fails at iteration {}", state.iteration));
    }
    return std::move(state);
  });
}

}  // namespace lehmer
