// The checks of a Lucas-Lehmer state, all on the host and with GMP, so that they share nothing with the card.
#include "math/lucas_checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string>

#include "engine/mersenne.hpp"

namespace lehmer::lucas {
namespace {

/// Rough CPU times at this exponent. They only place the first audit of a run: later ones go by the clock.
constexpr double kWavefront = 1.4e8;
constexpr Seconds kJacobiTime{45};
constexpr Seconds kProductTime{3};

Seconds scaled(Seconds at_wavefront, Exponent p) { return at_wavefront * std::pow(p / kWavefront, 1.2); }

[[noreturn]] void impossible(const std::string& why) { throw Fault(FaultKind::kImpossibleState, why); }

/// The theorem leaves out p = 2. Past the test's end, where only a trial goes, a prime's residue is rightly stuck.
bool is_within_test(const Snapshot& state, Exponent p) { return p > 2 && state.iteration <= p - 2; }

// A glance looks at bits and makes no number of the residue's size, which would slow a stop at the largest exponents.

/// Whether the bits of x from `lowest` to p - 1 are all set.
bool ones_from(const mpz_class& x, Exponent lowest, Exponent p) { return mpz_scan0(x.get_mpz_t(), lowest) >= p; }

/// 0 leads to -2 and then 2, and both 2 and -1 lead to themselves. So a cleared buffer shows at any later iteration.
void reject_stuck(const mpz_class& s, Exponent p) {
  const std::uint64_t low = res64(s);
  if (s <= 2 && low != 1) impossible(fmt::format("the residue is stuck at {}", low));
  // With all higher bits set, the lowest two tell -3, -2 and -1 apart.
  if (ones_from(s, 2, p) && low % 4 != 0) impossible(fmt::format("the residue is stuck at -{}", 3 - low % 4));
}

[[noreturn]] void reject_last_step() { impossible("the last residue does not follow from the one before it"); }

/// No later step would carry an error in the last one, or in reading it back, into an audit's view.
void redo_last_step(const Snapshot& state, Exponent p) {
  if (state.iteration != p - 2) return;
  const mpz_class& penultimate = state.values.at(kPenultimate);
  if (reduce(penultimate * penultimate - 2, p) != state.values.at(kTerm)) reject_last_step();
}

/// An audit that finds nothing but faults.
auto judging(void (*check)(const Snapshot&, Exponent), Exponent p) {
  return [=](const Snapshot& state) {
    check(state, p);
    return Values();
  };
}

void check_jacobi(const Snapshot& state, Exponent p) {
  if (!is_within_test(state, p) || state.iteration == 0) return;
  redo_last_step(state, p);
  // A symbol of 0 is no sign of an error: s may rightly be 2 modulo a factor of N.
  if (mpz_jacobi(reduce(state.values.at(kTerm) - 2, p).get_mpz_t(), mersenne(p).get_mpz_t()) == 1) {
    throw Fault(FaultKind::kJacobi, "the Jacobi symbol of s - 2 is +1");
  }
}

void check_product(const Snapshot& state, Exponent p) {
  if (!is_within_test(state, p)) return;
  redo_last_step(state, p);
  const auto discriminant = [&](const mpz_class& s) { return reduce(s * s - 4, p); };
  const mpz_class& u = state.values.at(kProduct);
  if (reduce(reduce(u * u, p) * discriminant(state.values.at(kOrigin)), p) != discriminant(state.values.at(kTerm))) {
    throw Fault(FaultKind::kStrongCheck, "the residue does not fit the product of the earlier ones");
  }
}

}  // namespace

void check_at_a_glance(const Snapshot& state, Exponent p) {
  if (value_of(state, kShift) >= p) impossible("its shift is too large");
  if (state.values.contains(kSecondShift) && state.values.at(kSecondShift) >= p) impossible("its shift is too large");
  const mpz_class& s = residue_of(state, kTerm, p);
  if (!is_within_test(state, p)) return;

  if (state.iteration == 0 && s != 4) impossible("the first residue is not 4");
  if (state.values.contains(kProduct)) {
    reject_stuck(residue_of(state, kOrigin, p), p);
    if (residue_of(state, kProduct, p) == 0) impossible("the product of the residues is 0");
  }
  if (state.iteration == p - 2) {
    const mpz_class& penultimate = residue_of(state, kPenultimate, p);
    const mpz_class root_of_two = mpz_class(1) << ((p + 1) / 2);
    const bool leads_to_zero = penultimate == root_of_two || penultimate == mersenne(p) - root_of_two;
    if (leads_to_zero != (s == 0)) reject_last_step();
    if (leads_to_zero) return;
    // Chance does that once in 2^64 tests. A flipped bit in a prime's s(p-3) nearly always does.
    if (res64(s) == 0) impossible("the last residue is not 0, but its low 64 bits are");
  }
  reject_stuck(s, p);
}

Audit jacobi_audit(Exponent p) { return {"Jacobi check", judging(check_jacobi, p), scaled(kJacobiTime, p), false}; }

Audit product_audit(Exponent p) { return {"product check", judging(check_product, p), scaled(kProductTime, p), true}; }

}  // namespace lehmer::lucas
