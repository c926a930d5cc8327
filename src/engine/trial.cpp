// The classes and the sieve's primes.
#include "engine/trial.hpp"

#include <numeric>
#include <primesieve.hpp>
#include <utility>

#include "engine/trial_sieve.hpp"

namespace lehmer::trial {
namespace {

/// Euclid's algorithm.
std::uint32_t inverse_modulo(std::uint32_t x, std::uint32_t modulus) {
  std::int64_t factor = 1;
  std::int64_t earlier_factor = 0;
  for (std::uint32_t earlier = modulus; x > 1; earlier = std::exchange(x, earlier % x)) {
    earlier_factor = std::exchange(factor, earlier_factor - earlier / x * factor);
  }
  return static_cast<std::uint32_t>(factor < 0 ? factor + modulus : factor);
}

}  // namespace

Divider Divider::of(std::uint32_t modulus, std::int64_t divisor) {
  const std::int64_t rest = divisor % modulus;
  std::uint32_t weight = inverse_modulo(static_cast<std::uint32_t>(rest < 0 ? rest + modulus : rest), modulus);
  const auto next = [&] { return weight = low_word(join(weight, 0) % modulus); };
  return {modulus, negative_inverse(modulus), {next(), next(), next()}};
}

std::vector<std::uint32_t> live_classes(Exponent p) {
  std::vector<std::uint32_t> classes;
  for (std::uint32_t class_number = 0; class_number < kClasses; ++class_number) {
    const auto q = static_cast<std::uint64_t>(candidate(p, 0, class_number));
    if ((q % 8 == 1 || q % 8 == 7) && std::gcd(q, kClasses) == 1) classes.push_back(class_number);
  }
  return classes;
}

std::vector<std::uint32_t> sieve_primes(Exponent p, std::uint32_t limit) {
  std::vector<std::uint32_t> primes;
  primesieve::generate_primes(kFirstSievePrime, limit - 1, &primes);
  std::erase(primes, p);
  return primes;
}

mpz_class to_integer(Uint128 value) {
  return mpz_class(static_cast<std::uint64_t>(value >> 64)) << 64 | mpz_class(static_cast<std::uint64_t>(value));
}

Uint128 to_uint128(const mpz_class& value) { return Uint128{mpz_class(value >> 64).get_ui()} << 64 | value.get_ui(); }

}  // namespace lehmer::trial
