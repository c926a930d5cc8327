// Integers modulo 2^p - 1 on the host. Since 2^p = 1, reduction is shifts and adds, and a power of two is a rotation.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <string_view>

#include "engine/bits.hpp"
#include "engine/checksum_modulus.hpp"
#include "engine/engine.hpp"

namespace lehmer {

/// 2^p - 1.
[[nodiscard]] mpz_class mersenne(Exponent p);

/// Any integer, negative ones too, modulo 2^p - 1: from 0 to 2^p - 2.
[[nodiscard]] mpz_class reduce(mpz_class x, Exponent p);

/// Whether x >= 0 is at most 2^p - 2. It makes no number of that size.
[[nodiscard]] inline bool is_reduced(const mpz_class& x, Exponent p) {
  return bit_length(x) <= p && mpz_scan0(x.get_mpz_t(), 0) < p;
}

/// x = reduce(x, p), for loops: it allocates nothing once x and `scratch` have grown. Before each multiple of 2^p - 1
/// is subtracted, on_quotient is called with the factor, so that the caller can verify the reduction.
template <class OnQuotient>
void reduce_in_place(mpz_class& x, Exponent p, mpz_class& scratch, OnQuotient on_quotient) {
  // x = high * 2^p + low = high + low. Division rounds down, so low >= 0, and a negative x increases towards 0.
  while (x < 0 || bit_length(x) > p) {
    mpz_fdiv_q_2exp(scratch.get_mpz_t(), x.get_mpz_t(), p);
    mpz_fdiv_r_2exp(x.get_mpz_t(), x.get_mpz_t(), p);
    on_quotient(scratch);
    x += scratch;
  }
  if (mpz_scan0(x.get_mpz_t(), 0) == p) {  // p ones are the modulus itself.
    on_quotient(scratch = 1);
    x = 0;
  }
}

/// reduce_in_place(), which also returns the multiple of 2^p - 1 that it has subtracted, modulo `modulus`.
/// `mersenne_checksum` is 2^p - 1 modulo that.
template <class OnQuotient>
[[nodiscard]] std::uint64_t reduce_with_checksum(mpz_class& x, Exponent p, mpz_class& scratch,
                                                 const ChecksumModulus& modulus, std::uint64_t mersenne_checksum,
                                                 OnQuotient on_quotient) {
  std::uint64_t quotient = 0;
  reduce_in_place(x, p, scratch, [&](mpz_class& part) {
    quotient = modulus.add(quotient, modulus.reduce(part));
    on_quotient(part);
  });
  return modulus.multiply(quotient, mersenne_checksum);
}

/// reduce(x, p), for an x that should be `expected_checksum` modulo `modulus`. Throws Fault, which names `description`,
/// unless the result and the quotient confirm that.
[[nodiscard]] mpz_class reduce_verified(mpz_class x, Exponent p, const ChecksumModulus& modulus,
                                        std::uint64_t expected_checksum, std::string_view description);

/// x * 2^k modulo 2^p - 1, from 0 to 2^p - 2, verified by a checksum. A k of p - shift undoes a shift.
[[nodiscard]] mpz_class times_power_of_two(const mpz_class& x, std::uint64_t k, Exponent p);

/// The low 64 bits of x >= 0, by which GIMPS compares residues.
[[nodiscard]] std::uint64_t res64(const mpz_class& x);

}  // namespace lehmer
