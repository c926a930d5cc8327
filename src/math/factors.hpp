// What is done with a divisor before it is reported: it is confirmed with GMP, and split into primes where that is
// cheap.
#pragma once

#include <gmpxx.h>

#include <vector>

#include "engine/engine.hpp"

namespace lehmer {

/// Whether d divides n, and 1 < d < n.
[[nodiscard]] bool is_proper_divisor(const mpz_class& d, const mpz_class& n);

/// The same for n = 2^p - 1, in microseconds for a small d.
[[nodiscard]] bool is_proper_mersenne_divisor(const mpz_class& d, Exponent p);

/// By the Baillie-PSW test. False for a number of more than 20,000 bits, which would take too long.
[[nodiscard]] bool is_probable_prime(const mpz_class& n);

/// Factors whose product is n >= 1, in ascending order. They are primes, but for any that a second or so of ECM cannot
/// split: that finds most primes of up to 20 digits in a number of up to 100. The same n gives the same answer.
[[nodiscard]] std::vector<mpz_class> split_into_primes(const mpz_class& n);

}  // namespace lehmer
