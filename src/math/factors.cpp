// Trial division, then roots, then curves of libecm with growing bounds.
#include "math/factors.hpp"

#include <algorithm>
#include <optional>

#include "engine/bits.hpp"
#include "math/known_factors.hpp"
#include "math/libecm.hpp"

namespace lehmer {
namespace {

constexpr unsigned long kLargestTrialDivisor = 1 << 16;
constexpr std::size_t kMostBitsTested = 20'000;
/// The first bound is so low that it tells even small primes apart.
constexpr double kFirstBound = 30;
constexpr double kBoundGrowth = 1.08;
constexpr double kLastBound = 15'000;

std::optional<mpz_class> find_root(const mpz_class& n) {
  if (mpz_perfect_power_p(n.get_mpz_t()) == 0) return {};
  mpz_class root;
  unsigned long degree = 2;
  while (mpz_root(root.get_mpz_t(), n.get_mpz_t(), degree) == 0) ++degree;
  return root;
}

/// 1 or n if the curve fails.
mpz_class run_curve(const mpz_class& n, double b1, unsigned long sigma) {
  const auto set = [&](ecm_params params) {
    params->param = ECM_PARAM_SUYAMA;
    params->repr = ECM_MOD_NOBASE2;  // Its code for Fermat numbers keeps global state, and other threads use it too.
    mpz_set_ui(params->sigma, sigma);
  };
  return run_libecm(n, b1, set).value_or(1);
}

/// For a composite n with no small factor. A longer number gets fewer curves, and a very long one none.
std::optional<mpz_class> find_divisor(const mpz_class& n) {
  if (auto root = find_root(n)) return root;
  const double size = std::max(1.0, static_cast<double>(mpz_size(n.get_mpz_t())) / 6);
  double b1 = kFirstBound;
  for (unsigned long sigma = 6; b1 * size * size <= kLastBound; ++sigma) {
    if (mpz_class divisor = run_curve(n, b1, sigma); is_proper_divisor(divisor, n)) return divisor;
    b1 *= kBoundGrowth;
  }
  return {};
}

void split(const mpz_class& n, std::vector<mpz_class>& factors) {
  if (n == 1) return;
  const std::optional<mpz_class> divisor = is_probable_prime(n) ? std::nullopt : find_divisor(n);
  if (!divisor) return factors.push_back(n);
  split(*divisor, factors);
  split(n / *divisor, factors);
}

}  // namespace

bool is_proper_divisor(const mpz_class& d, const mpz_class& n) {
  return d > 1 && d < n && mpz_divisible_p(n.get_mpz_t(), d.get_mpz_t()) != 0;
}

bool is_proper_mersenne_divisor(const mpz_class& d, Exponent p) { return bit_length(d) < p && divides_mersenne(d, p); }

bool is_probable_prime(const mpz_class& n) {
  constexpr int kBailliePswAlone = 24;
  return n > 1 && bit_length(n) <= kMostBitsTested && mpz_probab_prime_p(n.get_mpz_t(), kBailliePswAlone) != 0;
}

std::vector<mpz_class> split_into_primes(const mpz_class& n) {
  std::vector<mpz_class> factors;
  mpz_class rest = n;
  for (unsigned long q = 2; q <= kLargestTrialDivisor && q <= rest; ++q) {
    for (; mpz_divisible_ui_p(rest.get_mpz_t(), q) != 0; rest /= q) factors.emplace_back(q);
  }
  split(rest, factors);
  std::ranges::sort(factors);
  return factors;
}

}  // namespace lehmer
