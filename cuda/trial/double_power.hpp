// 2^p modulo q, on the floating-point and the integer multipliers at once.
//
// A step is x = F x^2 - Q q, with F = 1 or 2. Doubles only estimate the quotient Q, in two digits; integers then
// compute the remainder, in its low words alone. Whatever Q is, the result is congruent to F x^2: the estimate has only
// to keep it small. docs/internals/trial-factoring.md proves the bounds.
//
// Numbers cross between the two kinds without a conversion. A double near 1.5 * 2^(52 + s), here called an anchor, has
// a last place of 2^s: adding to it rounds to a multiple of 2^s, and leaves that multiple in the double's low bits.
#pragma once

#include <bit>
#include <cmath>

#include "common/simt.hpp"
#include "engine/trial_integer.hpp"
#include "trial/primitives.hpp"

namespace lehmer::gpu::trial {

using lehmer::trial::Chain;
using lehmer::trial::high_word;
using lehmer::trial::join;
using lehmer::trial::low_word;
using lehmer::trial::product;
using lehmer::trial::Uint128;
using lehmer::trial::Words;

constexpr std::uint64_t bits_of(double x) { return std::bit_cast<std::uint64_t>(x); }
constexpr double double_of(std::uint64_t bits) { return std::bit_cast<double>(bits); }
constexpr double two_to(int power) { return double_of(static_cast<std::uint64_t>(1023 + power) << 52); }
constexpr double anchor(int last_place) { return 1.5 * two_to(52 + last_place); }

/// To within a part in 2^52: the step cubes the error of the rough one.
LEHMER_DEVICE double reciprocal(double x) {
  const double rough = rough_reciprocal(x);
  const double error = fma(-x, rough, 1.0);
  return fma(rough, fma(error, error, error), rough);
}

/// The first and the last squaring are not in the chain, since both are cheaper than the others.
struct DoublePlan {
  Chain chain;
  double first = 0;  ///< 2^start, which is at least 2^64 and at most q^2 / 2.
  Words first_words;

  static constexpr DoublePlan of(std::uint32_t p, int level) {
    Chain chain;
    for (p /= 2; p >= 2U * level; p /= 2) chain.prepend(p % 2 != 0);
    chain.start = static_cast<int>(p);
    return {chain, two_to(chain.start), Words::of(p < 96 ? Uint128{1} << p : 0)};
  }
};

/// Estimates quotients by one number, in two digits: one in units of 2^Split, and one in units of 1.
template <int Split>
struct Divisor {
  static constexpr double kSecondAnchor = anchor(0);
  static constexpr double kFirstAnchor = anchor(Split);

  struct Digits {
    double first = 0;   ///< On its anchor.
    double second = 0;  ///< Likewise.
    double rest = 0;    ///< What the first digit left of the dividend, over the factor.

    /// The quotient modulo 2^96.
    [[nodiscard]] LEHMER_DEVICE Words words() const {
      const std::uint64_t upper =
          (bits_of(first) << (Split - 32)) + high_word(bits_of(second)) - high_word(bits_of(kSecondAnchor));
      return {low_word(bits_of(second)), low_word(upper), high_word(upper)};
    }
  };

  Divisor() = default;
  /// The divisor is exactly the sum, and the second part is tiny.
  LEHMER_DEVICE Divisor(double high_part, double low_part)
      : high(high_part), low(low_part), inverse(reciprocal(-high)), twice_inverse(kept(2 * inverse)) {}

  LEHMER_DEVICE Digits divide(double dividend) const {
    const double first = fma(dividend, inverse, kFirstAnchor);
    const double digit = first - kFirstAnchor;
    return with_second<1>(first, fma(digit, low, fma(digit, high, dividend)));
  }

  /// Divides Factor * (a^2 + u * v), where u * v is much the smaller.
  template <int Factor>
  [[nodiscard]] LEHMER_DEVICE Digits divide(double a, double u, double v) const {
    const double square = a * a;
    const double first = fma(square, inverse, kFirstAnchor / Factor);
    const double digit = first - kFirstAnchor / Factor;
    const double rest = fma(digit, high, square) + fma(digit, low, fma(a, a, -square));
    return with_second<Factor>(first, fma(u, v, rest));
  }

  template <int Factor>
  [[nodiscard]] LEHMER_DEVICE Digits with_second(double first, double rest) const {
    return {first, fma(rest, Factor == 1 ? inverse : twice_inverse, kSecondAnchor), rest};
  }

  double high = 0;
  double low = 0;
  double inverse = 0;
  double twice_inverse = 0;
};

/// For q from 2^64 to 2^81. The integers give the low 64 bits of x, and the doubles, which know x to within 2^63,
/// settle the rest.
///
/// x = a + b, with b a signed word. The doubles hold a / 2 and q / 4, since x^2 / 4 is then (a / 2)^2 + (a / 2) b with
/// no factor to apply, and b^2 is too small to matter to them.
class NarrowPower {
 public:
  using Plan = DoublePlan;
  static constexpr Plan plan(std::uint32_t p, int level) { return Plan::of(p, level); }

  NarrowPower() = default;
  LEHMER_DEVICE NarrowPower(const Plan& plan, Words q) : q_(q) {
    const double top = double_of(bits_of(anchor(30)) + join(q.w2, q.w1)) - anchor(30);
    const double bottom = q.w0;
    const double middle = fma(bottom, 0.25, anchor(26)) - anchor(26);
    divisor_ = {top + middle, fma(bottom, 0.25, -middle)};
    offset_ = kept(fma(Quotient::kSecondAnchor, divisor_.high, -anchor(30)));
    twice_anchor_ = 2 * fma(Quotient::kSecondAnchor, divisor_.high, -offset_);
    reduce<1>(divisor_.divide(plan.first / 4));
  }

  template <int Factor>
  LEHMER_DEVICE void square() {
    reduce<Factor>(divisor_.template divide<Factor>(half_a_, half_a_, b_));
  }

  /// The low word of 2 x^2. This time b^2 is in the estimate, so that the result is less than q from 0.
  [[nodiscard]] LEHMER_DEVICE std::uint32_t finish() const {
    const Words quotient = divisor_.template divide<2>(half_a_, fma(b_, 0.25, half_a_), b_).words();
    return 2U * b_word_ * b_word_ + quotient.w0 * q_.w0;
  }

  // x in two's complement, for the tests.
  [[nodiscard]] Words value() const {
    const auto a = static_cast<std::int64_t>(half_a_ / 0x1p31);
    return Words::of((static_cast<Uint128>(a) << 32) + static_cast<std::int64_t>(b_));
  }
  LEHMER_DEVICE void set(Words x) { hold(bits_of(twice_anchor_ / 2) + join(x.w2, x.w1) + (x.w0 >> 31), x.w0); }

 private:
  using Quotient = Divisor<32>;

  template <int Factor>
  LEHMER_DEVICE void reduce(const Quotient::Digits& digits) {
    const Words quotient = digits.words();
    const std::uint64_t b_squared = signed_square(b_word_);
    const std::uint64_t bottom = product(quotient.w0, q_.w0, b_squared) + (Factor - 1) * b_squared;
    const std::uint32_t middle =
        high_word(bottom) + (low_word(bottom) >> 31) + 2 * Factor * cross_ + quotient.w0 * q_.w1 + quotient.w1 * q_.w0;
    // The guess lacks F b^2, so the truth is from 2^30 below it to 3 * 2^30 above. One number there ends in `middle`.
    const double guess = fma(digits.rest, Factor, fma(digits.second, divisor_.high, -offset_));
    hold(join(high_word(bits_of(guess) + (3U << 30) - middle), middle), low_word(bottom));
  }

  /// Given the bits of a / 4 on its anchor, and of b.
  LEHMER_DEVICE void hold(std::uint64_t a_bits, std::uint32_t b_bits) {
    half_a_ = fma(double_of(a_bits), 2, -twice_anchor_);
    b_word_ = static_cast<std::int32_t>(b_bits);
    b_ = b_word_;
    cross_ = b_bits * low_word(a_bits);
  }

  Words q_;
  Quotient divisor_;
  double offset_ = 0;        ///< Takes the second digit's anchor out of a product with q, and puts that of a / 4 in.
  double twice_anchor_ = 0;  ///< That anchor is near anchor(30), and its low word is 0.
  double half_a_ = 0;
  double b_ = 0;
  std::int32_t b_word_ = 0;
  std::uint32_t cross_ = 0;  ///< a * b / 2^32, modulo 2^32.
};

/// For q from 2^64 to 2^95. The integers give all 96 bits of x, which is signed.
///
/// x = a + b, with 0 <= b < 2^46.
class WidePower {
 public:
  using Plan = DoublePlan;
  static constexpr Plan plan(std::uint32_t p, int level) { return Plan::of(p, level); }

  WidePower() = default;
  LEHMER_DEVICE WidePower(const Plan& plan, Words q) : q_(q) {
    const double a = a_of(q);
    const double b = twice_b_of(q);
    const double high = fma(b, 0.5, a);
    divisor_ = {high, fma(b, 0.5, a - high)};
    reduce(divisor_.divide(plan.first), 0, join(plan.first_words.w2, 0));
  }

  template <int Factor>
  LEHMER_DEVICE void square() {
    const double a = a_of(x_);
    const double b = twice_b_of(x_);
    const std::uint64_t bottom = product(x_.w0, x_.w0);
    const std::uint64_t upper = 2 * (x_.w0 * join(x_.w2, x_.w1)) + join(x_.w1 * x_.w1, high_word(bottom));
    reduce(divisor_.divide<Factor>(a, fma(b, 0.25, a), b), Factor * low_word(bottom),
           Factor == 1 ? upper : upper << 1 | low_word(bottom) >> 31);
  }

  /// The low word of 2 x^2.
  [[nodiscard]] LEHMER_DEVICE std::uint32_t finish() {
    square<2>();
    return x_.w0;
  }

  // x in two's complement, for the tests.
  [[nodiscard]] Words value() const { return x_; }
  void set(Words x) { x_ = x; }

 private:
  static constexpr int kSplit = 46;
  using Quotient = Divisor<kSplit>;

  LEHMER_DEVICE static double a_of(Words x) {
    const std::int64_t top = static_cast<std::int64_t>(join(x.w2, x.w1)) >> (kSplit - 32);
    return double_of(bits_of(anchor(kSplit)) + top) - anchor(kSplit);
  }
  LEHMER_DEVICE static double twice_b_of(Words x) {
    return double_of(bits_of(anchor(1)) | join(x.w1 % (1U << (kSplit - 32)), x.w0)) - anchor(1);
  }

  /// The dividend is `bottom` + 2^32 * `upper`, modulo 2^96.
  LEHMER_DEVICE void reduce(const Quotient::Digits& digits, std::uint32_t bottom, std::uint64_t upper) {
    const Words quotient = digits.words();
    const std::uint64_t first = product(quotient.w0, q_.w0, bottom);
    upper = product(quotient.w0, q_.w1, product(quotient.w1, q_.w0, upper)) + high_word(first);
    x_ = {low_word(first), low_word(upper),
          high_word(upper) + quotient.w0 * q_.w2 + quotient.w1 * q_.w1 + quotient.w2 * q_.w0};
  }

  Words q_;
  Quotient divisor_;
  Words x_;
};

}  // namespace lehmer::gpu::trial
