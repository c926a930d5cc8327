// The chance that P-1 finds a factor, what it costs, and the bounds that save the most time.
//
// 2^p - 1 has a prime factor of b to b + 1 bits with a chance of about 1 / b. It is 2kp + 1, and is found if k is a
// product of primes up to B1 and at most one more up to B2. Dickman's rho function says how likely that is.
#pragma once

#include <cstdint>

#include "job/order.hpp"

namespace lehmer::pm1 {

inline constexpr std::uint64_t kSmallestB1 = 2;
inline constexpr std::uint64_t kLargestB1 = 1'000'000'000;
inline constexpr std::uint64_t kLargestB2 = 10'000'000'000'000;
/// A guess at the room for baby steps, where no engine has been made yet.
inline constexpr std::uint64_t kUsualBabies = 200;

struct Bounds {
  std::uint64_t b1 = 0;
  std::uint64_t b2 = 0;  ///< B1 if there is no stage 2.

  bool operator==(const Bounds&) const = default;
};

/// Throws std::invalid_argument if those that the order gives make no sense.
void require_bounds(const Pm1Order& order);

/// The share of numbers up to y^u that have no prime factor above y.
[[nodiscard]] double dickman_rho(double u);

/// The order's depth of trial factoring, or else the one that is usual in GIMPS for its exponent.
[[nodiscard]] double factored_bits(const Pm1Order& order);

[[nodiscard]] double chance_of_factor(const Pm1Order& order, Bounds bounds);

/// Of both stages, in squarings, with room for so many baby steps.
[[nodiscard]] double cost_of(Bounds bounds, std::uint64_t most_babies);

/// The squarings that P-1 is expected to spare the order's tests, less its own.
[[nodiscard]] double expected_saving(const Pm1Order& order, Bounds bounds, std::uint64_t most_babies);

/// Whether any bounds have a positive expected_saving(), with the default memory for stage 2.
[[nodiscard]] bool is_profitable(const Pm1Order& order);

/// The order's own bounds. With none, the round numbers that save the most; with one, the other makes both stages cost
/// about the same. With no room, a stage 2 is never chosen. If no bounds save time, the defaults for the exponent.
[[nodiscard]] Bounds choose_bounds(const Pm1Order& order, std::uint64_t most_babies);

}  // namespace lehmer::pm1
