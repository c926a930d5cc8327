// The factors of 2^p - 1 that a user says are known.
#pragma once

#include "job/order.hpp"

namespace lehmer {

/// False for a divisor below 2.
[[nodiscard]] bool divides_mersenne(const mpz_class& divisor, Exponent p);

[[nodiscard]] mpz_class product_of(const Factors& factors);

/// Throws std::invalid_argument unless each divides 2^p - 1, all do so together, and something is left of it.
void require_known_factors(Exponent p, const Factors& factors);

}  // namespace lehmer
