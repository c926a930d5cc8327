// Arithmetic modulo one machine word, in which the host verifies operations on large integers.
#pragma once

#include <gmpxx.h>

#include <cstdint>

namespace lehmer {

/// Arguments that are residues must be reduced, and results are.
class ChecksumModulus {
 public:
  explicit constexpr ChecksumModulus(std::uint64_t modulus) : modulus_(modulus) {}

  [[nodiscard]] std::uint64_t reduce(const mpz_class& x) const { return mpz_fdiv_ui(x.get_mpz_t(), modulus_); }
  [[nodiscard]] constexpr std::uint64_t reduce_word(std::uint64_t x) const { return x % modulus_; }

  [[nodiscard]] constexpr std::uint64_t subtract(std::uint64_t a, std::uint64_t b) const {
    return a >= b ? a - b : a + (modulus_ - b);
  }
  [[nodiscard]] constexpr std::uint64_t add(std::uint64_t a, std::uint64_t b) const {
    return subtract(a, modulus_ - b);
  }
  [[nodiscard]] constexpr std::uint64_t multiply(std::uint64_t a, std::uint64_t b) const {
    __extension__ using Product = unsigned __int128;
    return static_cast<std::uint64_t>(Product{a} * b % modulus_);
  }

  /// 2^exponent.
  [[nodiscard]] constexpr std::uint64_t compute_power_of_two(std::uint64_t exponent) const {
    if (exponent < 64) return reduce_word(std::uint64_t{1} << exponent);
    const std::uint64_t root = compute_power_of_two(exponent / 2);
    const std::uint64_t square = multiply(root, root);
    return exponent % 2 == 0 ? square : add(square, square);
  }
  /// 2^p - 1.
  [[nodiscard]] constexpr std::uint64_t reduce_mersenne(std::uint64_t p) const {
    return subtract(compute_power_of_two(p), 1);
  }

 private:
  std::uint64_t modulus_;
};

/// The modulus for integers in host memory: the largest prime of 64 bits. Checkpoints store residues modulo it.
inline constexpr ChecksumModulus kHostChecksum{0xffffffffffffffc5};

}  // namespace lehmer
