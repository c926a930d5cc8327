#include "math/ecm_curve.hpp"

#include <fmt/core.h>

#include "engine/bits.hpp"
#include "engine/fault.hpp"
#include "engine/mersenne.hpp"

namespace lehmer::ecm {

bool is_rung(const mpz_class& n, std::uint32_t sigma, const Rung& rung) {
  // If Q' - Q = P, then x = x(P) is a root of
  //   (x0 - x1)^2 x^2 - 2 ((x0 x1 + 1) (x0 + x1) + 2 A x0 x1) x + (x0 x1 - 1)^2.
  // Here x = 2 and A = sigma / 2^30 - 2, and the denominators are cleared.
  const auto bits = static_cast<Exponent>(bit_length(n));
  const bool folds = mpz_scan0(n.get_mpz_t(), 0) == bits;
  const auto reduced = [&](const mpz_class& x) { return folds ? reduce(x, bits) : mpz_class(x % n); };
  const auto& [low, high] = rung;
  const mpz_class xx = reduced(low.x * high.x);
  const mpz_class zz = reduced(low.z * high.z);
  const mpz_class xz = reduced(low.x * high.z);
  const mpz_class zx = reduced(low.z * high.x);
  const mpz_class mixed = xx * zz;
  const mpz_class across = xz - zx;
  const mpz_class along = xx - zz;
  const mpz_class rest = 4 * (across * across - (xx + zz) * (xz + zx)) + along * along + 16 * mixed;
  if (reduced((rest << 27) - sigma * mixed) != 0) return false;

  // (0 : 0), as wiped memory would give, is a root too. Only a curve that is singular modulo n can come to it.
  const auto is_void = [](const CurvePoint& point) { return point.x == 0 && point.z == 0; };
  if (!is_void(low) && !is_void(high)) return true;
  return gcd(sigma * ((mpz_class(1) << 32) - sigma), n) != 1;
}

void require_rung(const mpz_class& n, std::uint32_t sigma, const Rung& rung) {
  if (is_rung(n, sigma, rung)) return;
  throw Fault(FaultKind::kStrongCheck, fmt::format("the points of the curve with sigma {} fail their check", sigma));
}

Ending ending_of(const mpz_class& n, const CurvePoint& point) {
  mpz_class inverse;
  if (mpz_invert(inverse.get_mpz_t(), point.z.get_mpz_t(), n.get_mpz_t()) == 0) return {0, gcd(point.z, n)};
  return {point.x * inverse % n};
}

}  // namespace lehmer::ecm
