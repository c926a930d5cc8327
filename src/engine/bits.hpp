// The bits of an integer.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <vector>

namespace lehmer {

/// Of its magnitude; 1 for 0.
[[nodiscard]] inline std::uint64_t bit_length(const mpz_class& n) { return mpz_sizeinbase(n.get_mpz_t(), 2); }

/// `count` bits of n, downwards from the one below `top`.
[[nodiscard]] inline std::vector<bool> bits_below(const mpz_class& n, std::uint64_t top, std::uint64_t count) {
  std::vector<bool> bits(count);
  for (std::uint64_t i = 0; i < count; ++i) bits[i] = mpz_tstbit(n.get_mpz_t(), top - 1 - i) != 0;
  return bits;
}

}  // namespace lehmer
