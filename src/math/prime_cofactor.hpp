// Whether a divisor of 2^p - 1 is prime, where it is too long for GMP's own test.
#pragma once

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "engine/engine.hpp"
#include "engine/fault.hpp"
#include "engine/mersenne.hpp"
#include "math/powers.hpp"

namespace lehmer {

/// What is known of 2^p - 1, for p up to 10^8. Nothing for one that is short enough to be tested in a moment.
inline std::optional<bool> is_known_prime(Exponent p) {
  constexpr std::array<Exponent, 34> kExponents{3217,     4253,     4423,     9689,     9941,     11213,    19937,
                                                21701,    23209,    44497,    86243,    110503,   132049,   216091,
                                                756839,   859433,   1257787,  1398269,  2976221,  3021377,  6972593,
                                                13466917, 20996011, 24036583, 25964951, 30402457, 32582657, 37156667,
                                                42643801, 43112609, 57885161, 74207281, 77232917, 82589933};
  return p < kExponents.front() ? std::nullopt : std::optional(std::ranges::binary_search(kExponents, p));
}

/// Whether 3^(2^p) = 3^(f + 1) modulo n, where f n = 2^p - 1, as holds for a prime n. An error of the engine could only
/// make it false, and so does `may_go_on`, which is asked every thousand squarings.
inline bool is_probable_prime_cofactor(Engine& engine, const mpz_class& n, const std::function<bool()>& may_go_on) try {
  constexpr Exponent kSquaringsAtOnce = 1000;
  const Exponent p = engine.exponent();
  const auto x = engine.new_residue();
  engine.load(*x, 3);
  for (Exponent done = 0; done < p; done += kSquaringsAtOnce) {
    if (!may_go_on()) return false;
    engine.square(*x, std::min(kSquaringsAtOnce, p - done));
    static_cast<void>(engine.sync());
  }

  const auto y = power_of_three(engine, mersenne(p) / n + 1);
  engine.subtract(*x, *y);
  const mpz_class difference = engine.read(*x).get();
  // Wiped memory would give a difference of 0 too.
  return difference % n == 0 && engine.read(*y).get() != 0;
} catch (const Fault&) {
  return false;
}

}  // namespace lehmer
