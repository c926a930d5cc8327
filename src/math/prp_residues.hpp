// What the last residues of a PRP test mean. With N = 2^p - 1 and p odd, they are 3^((N+1)/2) and then 3^(N+1).
#pragma once

#include <gmpxx.h>

#include <array>

#include "engine/mersenne.hpp"
#include "job/order.hpp"

namespace lehmer {

/// Whether the type goes by the residue before the last.
[[nodiscard]] constexpr bool is_strong(ResidueType type) {
  return type == ResidueType::kStrong || type == ResidueType::kStrongVariant;
}

/// The value to report, from the residue that the type goes by.
[[nodiscard]] inline mpz_class prp_residue(ResidueType type, mpz_class x, Exponent p) {
  // For the types 1 to 5.
  const int thirds = std::array{2, 1, 0, 0, 2}[static_cast<int>(type) - 1];
  for (int i = 0; i < thirds; ++i) {
    // N is 1 modulo 3, so adding it at most twice makes a multiple of 3.
    x += mersenne(p) * ((3 - mpz_fdiv_ui(x.get_mpz_t(), 3)) % 3);
    mpz_divexact_ui(x.get_mpz_t(), x.get_mpz_t(), 3);
  }
  return x;
}

/// Whether a reported value is what a prime N gives.
[[nodiscard]] inline bool is_that_of_a_prime(ResidueType type, const mpz_class& residue, Exponent p) {
  const int unit = std::array{1, 1, 9, 3, 1}[static_cast<int>(type) - 1];
  return residue == reduce(unit, p) || (is_strong(type) && residue == reduce(-unit, p));
}

}  // namespace lehmer
