// A search finds the smallest B1 at which the curve finds a divisor. If that is still n, then B1 is a prime power that
// divides the point's order modulo every prime of n. The point is multiplied by it, and the search is repeated below
// it, until the orders differ.
#include "math/ecm_separation.hpp"

#include <algorithm>
#include <bit>
#include <primesieve.hpp>
#include <utility>

#include "math/ecm_curve.hpp"
#include "math/smooth.hpp"

namespace lehmer::ecm {
namespace {

class HostCurve {
 public:
  HostCurve(mpz_class n, std::uint32_t sigma) : n_(std::move(n)), sigma_(sigma) {}

  /// By Montgomery's ladder, for a factor of at least 1.
  [[nodiscard]] CurvePoint multiply_point(const CurvePoint& point, std::uint64_t factor) const {
    CurvePoint low = point;
    CurvePoint high = double_point(point);
    for (int bit = std::bit_width(factor) - 2; bit >= 0; --bit) {
      const bool is_set = (factor >> bit & 1) != 0;
      (is_set ? low : high) = add_points(low, high, point);
      (is_set ? high : low) = double_point(is_set ? high : low);
    }
    return low;
  }

  /// Continues stage 1 from `done_b1` to `b1`, unless it is cancelled.
  [[nodiscard]] CurvePoint extend_stage_one(CurvePoint point, std::uint64_t done_b1, std::uint64_t b1,
                                            const std::atomic<bool>& cancelled) const {
    primesieve::iterator primes(0, b1);
    for (std::uint64_t prime = primes.next_prime(); prime <= b1 && !cancelled; prime = primes.next_prime()) {
      const std::uint64_t factor = largest_power(prime, b1) / largest_power(prime, done_b1);
      if (factor > 1) point = multiply_point(point, factor);
    }
    return point;
  }

 private:
  /// With (A + 2) / 4 = sigma / 2^32.
  [[nodiscard]] CurvePoint double_point(const CurvePoint& point) const {
    const mpz_class plus = (point.x + point.z) * (point.x + point.z) % n_;
    const mpz_class minus = (point.x - point.z) * (point.x - point.z) % n_;
    return {reduce(plus * minus << 32), reduce((plus - minus) * ((minus << 32) + sigma_ * (plus - minus)))};
  }

  [[nodiscard]] CurvePoint add_points(const CurvePoint& a, const CurvePoint& b, const CurvePoint& difference) const {
    const mpz_class u = (a.x - a.z) * (b.x + b.z) % n_;
    const mpz_class v = (a.x + a.z) * (b.x - b.z) % n_;
    return {reduce((u + v) * (u + v) % n_ * difference.z), reduce((u - v) * (u - v) % n_ * difference.x)};
  }

  [[nodiscard]] mpz_class reduce(mpz_class x) const {
    mpz_mod(x.get_mpz_t(), x.get_mpz_t(), n_.get_mpz_t());
    return x;
  }

  mpz_class n_;
  std::uint32_t sigma_;
};

}  // namespace

std::optional<mpz_class> separate_factors(const mpz_class& n, std::uint32_t sigma, std::uint64_t b1,
                                          const DivisorFinder& find_divisor, const std::atomic<bool>& cancelled) {
  const HostCurve curve(n, sigma);
  CurvePoint base = first_rung().high;
  for (std::uint64_t high = b1; high > 0 && !cancelled; --high) {
    // From `base`, stage 1 to `high` finds n. Stage 1 to `low` finds nothing, and ends at `low_point`.
    std::uint64_t low = 0;
    CurvePoint low_point = base;
    while (low + 1 < high && !cancelled) {
      // The bound doubles at first, since a large B1 is the usual reason why a curve finds all of n.
      const std::uint64_t middle = std::min(2 * low + 1, (low + high) / 2);
      CurvePoint point = curve.extend_stage_one(low_point, low, middle, cancelled);
      mpz_class divisor = find_divisor(point);
      if (divisor == n) {
        high = middle;
      } else if (divisor == 1) {
        low = middle;
        low_point = std::move(point);
      } else {
        return divisor;
      }
    }
    base = curve.multiply_point(base, high);
  }
  return std::nullopt;
}

}  // namespace lehmer::ecm
