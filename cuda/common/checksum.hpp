// The device side of the checksum that verifies each multiplication. docs/internals/transform.md derives the identity.
//
// Modulo m = 2^k - 1, with k coprime to the length N, the weight 2^(phase / N) of word j has an exact counterpart,
// w(j) = 2^(phase * N^-1 mod k). A carry pass computes two sums modulo m:
//
//   X = sum of word(j) * w(j)          the checksum of the residue
//   C = sum of carry_into(j) * w(j)    the counterpart of the quotient
//
// and for x' = multiplier * a * b the host verifies X(x') = multiplier * X(a) * X(b) + (1 - 2^(p * N^-1 mod k)) * C.
#pragma once

#include <cstdint>
#include <numeric>

#include "common/simt.hpp"
#include "common/words.hpp"

namespace lehmer::gpu {

/// k for every length that is no multiple of 31, which includes all lengths of the fused engine.
inline constexpr std::uint32_t kChecksumBits = 31;

/// The constants of w for one WordCut.
struct ChecksumWeights {
  std::uint32_t bits = kChecksumBits;  ///< k: the largest number up to 31 that is coprime to N, and so at least 17.
  std::uint32_t length = 0;
  std::uint32_t exponent_per_phase = 0;  ///< (N^-1 mod k) / k in units of 2^-32, rounded up.
  std::uint32_t carry_exponent = 0;      ///< p * N^-1 mod k.
  /// From one word to the next, the exponent of w grows by the word's size plus this, which is from 0 to k in all.
  std::uint32_t exponent_step = 0;

  static ChecksumWeights create(WordCut cut) {
    std::uint32_t bits = kChecksumBits;
    while (std::gcd(bits, cut.length) != 1) --bits;
    std::uint64_t inverse = 1;
    while (inverse * cut.length % bits != 1) ++inverse;
    const auto carry_exponent = static_cast<std::uint32_t>(cut.p * inverse % bits);
    const std::uint32_t word_bits = cut.p / cut.length;
    return {bits, cut.length, static_cast<std::uint32_t>(((inverse << 32) + bits - 1) / bits), carry_exponent,
            (word_bits + bits - carry_exponent) % bits - word_bits};
  }

  /// The exponent of w. It is exact because phase < 2^27 keeps the rounding error under 1 / k.
  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t compute_exponent(std::uint32_t phase) const {
    return static_cast<std::uint32_t>(std::uint64_t{phase * exponent_per_phase} * bits >> 32);
  }
};

/// The two sums of one operation, unreduced.
struct ChecksumSums {
  std::uint64_t words = 0;  ///< X.
  /// C. An import or export has no carries, and sums word(j) * 2^first_bit(j) here: the integer modulo m.
  std::uint64_t carries = 0;
};

/// Where a kernel adds its sums. Atomics on one cache line are serialised, so blocks take the stripes in rotation.
struct ChecksumSlot {
  static constexpr int kStripeCount = 16;
  struct alignas(128) Stripe : ChecksumSums {};
  Stripe stripes[kStripeCount];

  [[nodiscard]] LEHMER_SHARED_CODE ChecksumSums sum_stripes() const {
    ChecksumSums total;
    for (const Stripe& stripe : stripes) {
      total.words += stripe.words;
      total.carries += stripe.carries;
    }
    return total;
  }
};

/// One thread's part of X and C. With FixedBits = kChecksumBits, k is a compile-time constant; with 0 it is any.
template <std::uint32_t FixedBits>
class ThreadChecksum {
 public:
  static constexpr bool kEnabled = true;

  LEHMER_DEVICE explicit ThreadChecksum(const ChecksumWeights& weights) : weights_(weights) {}

  /// `fraction` is phase / N of the run's first word, as carry.hpp computes it.
  LEHMER_DEVICE void begin_run(std::uint32_t fraction) {
    exponent_ = weights_.compute_exponent(static_cast<std::uint32_t>(std::uint64_t{fraction} * weights_.length >> 32));
  }

  /// Adds the run's next word, of `size` bits, and the carry into it. Between two calls of reduce(), the magnitudes of
  /// the words must sum to less than 2^32.
  LEHMER_DEVICE void add_word(std::int32_t word, std::int64_t carry, std::uint32_t size) {
    const std::uint32_t weight = 1U << exponent_;
    word_sum_ = simt::multiply_add_wide(word, static_cast<std::int32_t>(weight), word_sum_);
    simt::multiply_add_96(static_cast<std::uint32_t>(carry), weight, carry_low_, carry_overflow_);
    carry_high_ =
        simt::multiply_add_wide(static_cast<std::int32_t>(carry >> 32), static_cast<std::int32_t>(weight), carry_high_);
    const std::uint32_t next = exponent_ + size + weights_.exponent_step;
    exponent_ = simt::subtract_if_at_least(next, get_bits());
  }

  /// For an import or export: adds word j, which starts at `first_bit`, to X and to the integer.
  LEHMER_DEVICE void add_transferred_word(std::int32_t word, std::uint32_t phase, std::uint32_t first_bit) {
    word_sum_ = simt::multiply_add_wide(word, 1 << weights_.compute_exponent(phase), word_sum_);
    carry_low_ = simt::multiply_add_wide(word, 1 << first_bit % get_bits(), carry_low_ + get_bias());
    reduce();
  }

  /// Brings the sums back to 32 bits each, which also frees the registers of their high parts.
  LEHMER_DEVICE void reduce() {
    const std::uint64_t high = fold(carry_high_ + get_bias()) + (std::uint64_t{carry_overflow_} << (32 - get_bits()));
    word_sum_ = fold(word_sum_ + get_bias());
    carry_low_ = fold(fold_once(carry_low_) + (high << (32 - get_bits())));
    carry_high_ = 0;
    carry_overflow_ = 0;
  }

  LEHMER_DEVICE void clear() { word_sum_ = carry_low_ = 0; }

  /// After reduce() or clear(). The whole warp calls it together.
  LEHMER_DEVICE void report(ChecksumSlot* slot) const {
    ChecksumSums& sums = slot->stripes[simt::block() % ChecksumSlot::kStripeCount];
    simt::atomic_add_warp(&sums.words, static_cast<std::uint32_t>(word_sum_));
    simt::atomic_add_warp(&sums.carries, static_cast<std::uint32_t>(carry_low_));
  }

 private:
  [[nodiscard]] LEHMER_DEVICE std::uint32_t get_bits() const { return FixedBits != 0 ? FixedBits : weights_.bits; }
  [[nodiscard]] LEHMER_DEVICE std::uint32_t get_modulus() const { return (1U << get_bits()) - 1; }
  /// A multiple of m just under 2^63, which makes a signed sum non-negative.
  [[nodiscard]] LEHMER_DEVICE std::uint64_t get_bias() const {
    return std::uint64_t{get_modulus()} << (63 - get_bits());
  }
  [[nodiscard]] LEHMER_DEVICE std::uint64_t fold_once(std::uint64_t x) const {
    return (x & get_modulus()) + (x >> get_bits());
  }
  /// A number of 32 bits that is congruent to x.
  [[nodiscard]] LEHMER_DEVICE std::uint32_t fold(std::uint64_t x) const {
    return static_cast<std::uint32_t>(fold_once(fold_once(FixedBits != 0 ? x : fold_once(x))));
  }

  const ChecksumWeights& weights_;
  std::uint32_t exponent_ = 0;  ///< Of w, for the run's next word.
  std::uint64_t word_sum_ = 0;  ///< Signed.
  // C = carry_low_ + 2^32 * carry_high_ + 2^64 * carry_overflow_.
  std::uint64_t carry_low_ = 0;
  std::uint64_t carry_high_ = 0;  ///< Signed.
  std::uint32_t carry_overflow_ = 0;
};

/// Takes the place of ThreadChecksum in the kernels for squarings that a Gerbicz check covers.
struct NoChecksum {
  static constexpr bool kEnabled = false;

  LEHMER_DEVICE explicit NoChecksum(const ChecksumWeights& /*weights*/) {}
  LEHMER_DEVICE static void begin_run(std::uint32_t /*fraction*/) {}
  LEHMER_DEVICE static void add_word(std::int32_t /*word*/, std::int64_t /*carry*/, std::uint32_t /*size*/) {}
  LEHMER_DEVICE static void reduce() {}
  LEHMER_DEVICE static void clear() {}
  LEHMER_DEVICE static void report(ChecksumSlot* /*slot*/) {}
};

}  // namespace lehmer::gpu
