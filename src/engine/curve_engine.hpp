// Stage 1 of ECM on a batch of curves, behind one interface for the card and the host.
//
// The curves are those of GMP-ECM's parametrisation 3: b y^2 = x^3 + A x^2 + x with (A + 2) / 4 = sigma / 2^32, and the
// point P with x = 2. A batch has consecutive sigmas. As with an Engine, work is queued, and one thread drives it.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.hpp"

namespace lehmer {

/// (X : Z). Engines agree on the ratio, not on the two numbers.
struct CurvePoint {
  mpz_class x;
  mpz_class z;
};

/// The points nP and (n + 1)P of one curve.
struct Rung {
  CurvePoint low;
  CurvePoint high;
};

/// Gives the rung of a batch's curve, modulo the number. Any threads may call it, also after its engine is gone.
using Rungs = std::function<Rung(std::size_t curve)>;

class CurveEngine : public Opaque {
 public:
  /// Takes up `count` curves, whose numbers are reduced.
  virtual void load(std::uint32_t first_sigma, std::size_t count, const Rungs& rungs) = 0;
  /// For each bit in turn: n = 2n + bit.
  virtual void climb(const std::vector<bool>& bits) = 0;
  /// Sleeps until the queue is empty, and gives the rungs. Throws Fault unless each curve has consumed exactly the bits
  /// that climb() was given since load().
  [[nodiscard]] virtual Rungs read() = 0;
  /// Corrupts the next operation that has the fault's site.
  virtual void inject_fault(FaultInjection injection) = 0;
  /// Sleeps until the queue is empty.
  virtual void sync() = 0;
};

/// The widest odd number that the limb arithmetic takes, and the largest p if it divides 2^p - 1.
inline constexpr std::size_t kWidestNumberBits = 16384;
inline constexpr Exponent kWidestMersenne = 50000;

/// The p for which the odd n > 1 is 2^p - 1 divided by something shorter than n and than 2^17 bits, if there is one.
[[nodiscard]] std::optional<Exponent> mersenne_exponent_of(const mpz_class& n);

/// The kernels' limb arithmetic, on all the host's cores.
[[nodiscard]] std::unique_ptr<CurveEngine> make_cpu_curve_engine(const mpz_class& n);

}  // namespace lehmer
