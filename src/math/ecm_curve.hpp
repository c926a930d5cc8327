// One curve of ECM on the host: where its ladder starts, what every rung of it must satisfy, and how it ends.
#pragma once

#include <gmpxx.h>

#include <cstdint>

#include "engine/curve_engine.hpp"

namespace lehmer::ecm {

/// The point at infinity, and P.
[[nodiscard]] inline Rung first_rung() { return {{1, 0}, {2, 1}}; }

/// Whether the two points lie on the curve and differ by P, modulo the odd n. The ladder keeps this true, and after any
/// wrong sum or product it is false and stays so, but for a chance of about one in the largest prime factor of n.
[[nodiscard]] bool is_rung(const mpz_class& n, std::uint32_t sigma, const Rung& rung);
/// Throws Fault unless it is.
void require_rung(const mpz_class& n, std::uint32_t sigma, const Rung& rung);

/// How stage 1 ends.
struct Ending {
  mpz_class x;            ///< X / Z modulo n; 0 if there is none.
  mpz_class divisor = 1;  ///< What Z shares with n.
};
[[nodiscard]] Ending ending_of(const mpz_class& n, const CurvePoint& point);

}  // namespace lehmer::ecm
