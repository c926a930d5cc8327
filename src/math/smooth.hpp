// The multiplier of stage 1, in P-1 and ECM alike.
#pragma once

#include <gmpxx.h>

#include <cstdint>

namespace lehmer {

/// The largest power of the prime q that is at most `bound`; 1 if q is larger.
[[nodiscard]] std::uint64_t largest_power(std::uint64_t q, std::uint64_t bound);

/// The product of the largest power up to b1 of each prime: the least common multiple of 1 to b1. It has about
/// 1.44 b1 bits.
[[nodiscard]] mpz_class smooth_multiplier(std::uint64_t b1);

}  // namespace lehmer
