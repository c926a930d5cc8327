// Where a small number strikes a progression of candidates, found from the first candidate alone.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/trial_integer.hpp"

namespace lehmer::trial {

/// Computes q / divisor modulo a small odd number, by one step of Montgomery's reduction.
struct Divider {
  std::uint32_t modulus = 0;  ///< Below 2^30.
  std::uint32_t inverse = 0;  ///< -1 / modulus, modulo 2^32.
  Words weights;              ///< Word i is 2^(32i + 32) / divisor.

  /// The divisor must be prime to the modulus.
  static Divider of(std::uint32_t modulus, std::int64_t divisor);

  [[nodiscard]] constexpr std::uint32_t divide(Words q) const {
    const std::uint64_t sum = product(q.w0, weights.w0, product(q.w1, weights.w1, product(q.w2, weights.w2)));
    std::uint32_t rest = high_word(product(low_word(sum) * inverse, modulus, sum));  // Below 4 * modulus.
    rest = std::min(rest, rest - 2 * modulus);
    return std::min(rest, rest - modulus);
  }
};

/// Its divide(q) is the least i for which the prime divides q + i * step.
inline Divider first_strike(std::uint32_t prime, std::uint64_t step) {
  return Divider::of(prime, -static_cast<std::int64_t>(step));
}

}  // namespace lehmer::trial
