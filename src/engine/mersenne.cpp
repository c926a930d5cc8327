#include "engine/mersenne.hpp"

#include "engine/fault.hpp"

namespace lehmer {

mpz_class mersenne(Exponent p) { return (mpz_class(1) << p) - 1; }

mpz_class reduce(mpz_class x, Exponent p) {
  mpz_class scratch;
  reduce_in_place(x, p, scratch, [](const mpz_class&) {});
  return x;
}

mpz_class reduce_verified(mpz_class x, Exponent p, const ChecksumModulus& modulus, std::uint64_t expected_checksum,
                          std::string_view description) {
  mpz_class scratch;
  const std::uint64_t removed =
      reduce_with_checksum(x, p, scratch, modulus, modulus.reduce_mersenne(p), [](const mpz_class&) {});
  require_checksum(description, modulus.add(modulus.reduce(x), removed), expected_checksum);
  return x;
}

mpz_class times_power_of_two(const mpz_class& x, std::uint64_t k, Exponent p) {
  const std::uint64_t expected =
      kHostChecksum.multiply(kHostChecksum.reduce(x), kHostChecksum.compute_power_of_two(k % p));
  return reduce_verified(x << (k % p), p, kHostChecksum, expected, "the rotated residue");
}

std::uint64_t res64(const mpz_class& x) {
  static_assert(GMP_NUMB_BITS == 64);
  return mpz_getlimbn(x.get_mpz_t(), 0);
}

}  // namespace lehmer
