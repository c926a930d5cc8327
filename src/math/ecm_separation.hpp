// Separates the prime factors of n after one curve has found all of them at once.
#pragma once

#include <gmpxx.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "engine/curve_engine.hpp"

namespace lehmer::ecm {

/// The divisor of n that a curve finds from the point at the end of its stage 1; 1 for none.
using DivisorFinder = std::function<mpz_class(const CurvePoint&)>;

/// For a curve on which `find_divisor` returns n after stage 1 to `b1`: a proper divisor of n, from the same curve with
/// a smaller multiplier. There is none only if the orders of its point modulo all primes of n have the same b1-smooth
/// part, or if `cancelled` is set. It takes about as long as a few runs of stage 1 on one core, up to the smallest B1
/// that finds a divisor.
[[nodiscard]] std::optional<mpz_class> separate_factors(const mpz_class& n, std::uint32_t sigma, std::uint64_t b1,
                                                        const DivisorFinder& find_divisor,
                                                        const std::atomic<bool>& cancelled);

}  // namespace lehmer::ecm
