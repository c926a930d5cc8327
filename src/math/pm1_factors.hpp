// From the numbers that P-1 ends with to its factors. It is all done by GMP, on the host.
#pragma once

#include <gmpxx.h>

#include "job/order.hpp"
#include "math/pm1_bounds.hpp"

namespace lehmer::pm1 {

/// Whether P-1 may find every factor at once, which makes its product zero. For other exponents a zero is a fault. The
/// largest algebraic factor of 2^p - 1 has phi(p) bits, and the limit is 1000.
[[nodiscard]] bool may_find_all_factors(Exponent p);

/// The proper factors of 2^p - 1 that divide `product`, other than the known ones: primes where that is cheap, in
/// ascending order. Several are told apart by doing both stages again modulo their product, a prime at a time. A
/// product of zero proves nothing: only what that second run finds is returned.
[[nodiscard]] Factors find_factors(Exponent p, Bounds bounds, const mpz_class& product, const Factors& known);

}  // namespace lehmer::pm1
