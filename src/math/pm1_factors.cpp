// A divisor has some hundreds of bits, so a run modulo it takes seconds where the real one took hours.
#include "math/pm1_factors.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <primesieve.hpp>
#include <ranges>

#include "engine/mersenne.hpp"
#include "math/factors.hpp"
#include "math/known_factors.hpp"
#include "math/smooth.hpp"

namespace lehmer::pm1 {
namespace {

mpz_class power(const mpz_class& x, std::uint64_t exponent, const mpz_class& modulus) {
  mpz_class result;
  mpz_powm_ui(result.get_mpz_t(), x.get_mpz_t(), exponent, modulus.get_mpz_t());
  return result;
}

/// P-1 on `base` modulo a divisor, with a GCD after every prime.
class BackOff {
 public:
  /// If `trusted`, all of the divisor is known to have been found, so the run ends once a prime is all that is left.
  BackOff(mpz_class divisor, mpz_class base, Bounds bounds, bool trusted)
      : rest_(std::move(divisor)), base_(std::move(base)), bounds_(bounds), trusted_(trusted) {}

  /// What is found, in pieces.
  Factors run() {
    mpz_class x = base_;
    peel(x, 1);
    primesieve::iterator primes;
    std::uint64_t q = primes.next_prime();
    for (; q <= bounds_.b1 && !over_; q = primes.next_prime()) {
      for (std::uint64_t left = largest_power(q, bounds_.b1); left > 1; left /= q) {
        x = power(x, q, rest_);
        peel(x, q);
      }
    }
    std::map<std::uint64_t, mpz_class> gaps;
    mpz_class y = 1;
    for (std::uint64_t before = 0; q <= bounds_.b2 && !over_; before = std::exchange(q, primes.next_prime())) {
      if (!gaps.contains(q - before)) gaps[q - before] = power(x, q - before, rest_);
      y = y * gaps[q - before] % rest_;
      peel(y, q);
    }
    if (trusted_ && rest_ > 1) pieces_.push_back(rest_);
    return pieces_;
  }

 private:
  /// Takes off the primes modulo which y has become 1 through q. Several that do so together may part if q comes first.
  void peel(const mpz_class& y, std::uint64_t q) {
    const mpz_class piece = gcd(y - 1, rest_);
    if (piece == 1) return;
    rest_ /= piece;
    over_ = rest_ == 1 || (trusted_ && is_probable_prime(rest_));
    if (q == 1 || is_probable_prime(piece)) return pieces_.push_back(piece);
    const Factors parts = BackOff(piece, power(base_, q, piece), {bounds_.b1, bounds_.b1}, true).run();
    pieces_.insert(pieces_.end(), parts.begin(), parts.end());
  }

  mpz_class rest_;
  mpz_class base_;
  Bounds bounds_;
  bool trusted_;
  bool over_ = false;
  Factors pieces_;
};

}  // namespace

bool may_find_all_factors(Exponent p) {
  constexpr Exponent kMaxSmoothBits = 1000;
  constexpr Exponent kMaxTotientRatio = 7;  // p / phi(p) is less for every 32-bit p.
  if (p > kMaxSmoothBits * kMaxTotientRatio) return false;
  return std::ranges::count_if(std::views::iota(Exponent{1}, p), [p](Exponent k) { return std::gcd(k, p) == 1; }) <=
         kMaxSmoothBits;
}

Factors find_factors(Exponent p, Bounds bounds, const mpz_class& product, const Factors& known) {
  mpz_class divisor = gcd(product, mersenne(p));
  divisor /= gcd(divisor, product_of(known));
  if (divisor == 1) return {};

  const bool trusted = product != 0;
  const Factors pieces = trusted && is_probable_prime(divisor)
                             ? Factors{divisor}
                             : BackOff(divisor, power(3, 2 * std::uint64_t{p}, divisor), bounds, trusted).run();
  Factors factors;
  for (const mpz_class& piece : pieces) {
    std::ranges::copy_if(split_into_primes(piece), std::back_inserter(factors),
                         [&](const mpz_class& factor) { return is_proper_mersenne_divisor(factor, p); });
  }
  std::ranges::sort(factors);
  return factors;
}

}  // namespace lehmer::pm1
