// f divides 2^p - 1 exactly if 2^p = 1 modulo f, which takes no number of p bits.
#include "math/known_factors.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "engine/bits.hpp"

namespace lehmer {

bool divides_mersenne(const mpz_class& divisor, Exponent p) {
  if (divisor < 2) return false;
  mpz_class power = 2;
  mpz_powm_ui(power.get_mpz_t(), power.get_mpz_t(), p, divisor.get_mpz_t());
  return power == 1;
}

mpz_class product_of(const Factors& factors) {
  mpz_class product = 1;
  for (const mpz_class& factor : factors) product *= factor;
  return product;
}

void require_known_factors(Exponent p, const Factors& factors) {
  if (factors.empty()) return;
  for (const mpz_class& factor : factors) {
    if (divides_mersenne(factor, p)) continue;
    throw std::invalid_argument(fmt::format("{:.80} is not a factor of M{}", factor.get_str(), p));
  }
  const mpz_class product = product_of(factors);
  if (!divides_mersenne(product, p)) {
    throw std::invalid_argument(fmt::format("the known factors name a factor of M{} twice", p));
  }
  if (bit_length(product) == p) {
    throw std::invalid_argument(fmt::format("the known factors leave nothing of M{}", p));
  }
}

}  // namespace lehmer
