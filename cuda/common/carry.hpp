// Between two transforms: unweight, round, carry and weight again, for a run of consecutive words.
//
// Overflow is excluded as follows. A word is accepted only if its magnitude is under 2^51, which is checked on each
// one. Times 3, plus a carry, it is under 2^53, so a carry out of b >= 8 bits is under 2^45 and fits its 64 bits. A
// carry that arrives after its run was finished passes through two words, which leaves under 2^29 for the third to
// hold in 32 bits. That word is then unbalanced but exact, and any harm to accuracy shows in the next round-off.
#pragma once

#include <bit>
#include <cstdint>

#include "common/checksum.hpp"
#include "common/complex.hpp"
#include "common/words.hpp"

namespace lehmer::gpu {

/// What one iteration does besides squaring: x = multiplier * x^2; then the word at `place` loses `subtrahend`.
struct Step {
  std::uint32_t place = 0;
  std::int32_t subtrahend = 0;
  std::uint32_t multiplier = 1;  ///< 1 or 3.

  /// Many words have the same checksum weight, so X cannot tell where the subtraction was made. One of the threads that
  /// make it therefore adds this to the reported X, and the host takes its own value off again. It is never 0.
  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t get_tag() const { return place + 1; }
};

/// phase / N in units of 2^-32, rounded up, so that adding two reduces modulo N for free.
///
/// Phases are computed as integers, and N <= 2^27 keeps neighbours at least 32 units apart. The kernels add up fewer
/// than 32 fractions, each too large by less than a unit, so every comparison comes out as it would on the integers.
using Fraction = std::uint32_t;

/// A word's weight is the product of a factor that its thread owns and one that the block shares; its phase is the sum.
///
/// All weights carry a bias of half a phase, 2^(1 / 2N), so none comes near 1 or 2. The product is therefore reduced
/// modulo N by forcing its exponent, with no need to know whether the phases wrapped.
struct alignas(16) OwnWeight {
  double forward;
  double inverse;
  Fraction fraction;
};

template <int Runs, int Words>
struct alignas(16) SharedWeights {
  double forward[Runs][Words];
  double inverse[Runs][Words];
  Fraction fractions[(Runs + 3) / 4 * 4];  ///< Of each run's first word.
};

/// Deals out the sizes of consecutive words.
class WordSizes {
 public:
  /// `mean` is p / N in units of 2^-32, rounded down.
  LEHMER_DEVICE WordSizes(std::uint64_t mean, Fraction first) : mean_(mean), rest_(~first) {}

  /// Of the next word.
  [[nodiscard]] LEHMER_DEVICE Fraction get_fraction() const { return ~rest_; }

  LEHMER_DEVICE std::uint32_t next() {
    const std::uint64_t sum = mean_ + rest_;
    rest_ = static_cast<std::uint32_t>(sum);
    return static_cast<std::uint32_t>(sum >> 32);
  }

 private:
  std::uint64_t mean_;
  std::uint32_t rest_;
};

LEHMER_DEVICE std::uint32_t high_half(double x) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(x) >> 32);
}

/// x times the power of two that brings it into [2^Power, 2^(Power + 1)).
template <int Power>
LEHMER_DEVICE double in_octave(double x) {
  const std::uint64_t high = simt::blend(high_half(x), (1023 + Power) << 20, 0xfff00000);
  return std::bit_cast<double>(high << 32 | static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(x)));
}

/// Rounds words, and remembers the worst that it has seen.
class Rounder {
 public:
  /// Stands for a word that could not be rounded: above the high half of any round-off.
  static constexpr std::uint32_t kInvalid = 0x7ff00000;

  /// The integer nearest to value * factor.
  LEHMER_DEVICE std::int64_t round(double value, double factor) {
    // Adding 1.5 * 2^52 leaves the integer in the low bits, and the exponent unchanged if and only if the word is a
    // number under 2^51. The high half of a double orders as a float does.
    constexpr double kMagic = 0x1.8p52;
    const double sum = fma(value, factor, kMagic);
    exponent_changes_ |= high_half(sum) ^ 0x43300000;
    worst_ = fmaxf(worst_, fabsf(std::bit_cast<float>(high_half(fma(value, factor, kMagic - sum)))));
    // The low half of kMagic is 0, so there is no borrow.
    return static_cast<std::int64_t>(std::uint64_t{high_half(sum) - high_half(kMagic)} << 32 |
                                     static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(sum)));
  }

  /// Raises *peak to the high half of the worst round-off, or to kInvalid. The whole warp calls it together.
  LEHMER_DEVICE void report(std::uint32_t* peak) const {
    simt::raise(peak, exponent_changes_ >> 20 != 0 ? kInvalid : std::bit_cast<std::uint32_t>(worst_));
  }

 private:
  float worst_ = 0;
  std::uint32_t exponent_changes_ = 0;
};

/// Leaves the low `bits` bits of sum in word, balanced, and returns the carry.
LEHMER_DEVICE std::int64_t split(std::int64_t sum, std::uint32_t bits, std::int32_t& word) {
  word = simt::low_signed(static_cast<std::int32_t>(sum), bits);
  return (sum >> bits) + (static_cast<std::uint32_t>(word) >> 31);
}

/// words = multiplier * values / weights + carry. Returns the carry out of the run.
template <int Words, class Checksum>
LEHMER_DEVICE std::int64_t round_and_carry(std::int32_t* words, const Complex* values, std::uint32_t multiplier,
                                           std::int64_t carry, WordSizes sizes, double own,
                                           const double (&shared)[Words], Rounder& rounder, Checksum& checksum) {
  checksum.begin_run(sizes.get_fraction());
  LEHMER_UNROLL
  for (int i = 0; i < Words; ++i) {
    const double value = i % 2 == 0 ? values[i / 2].re : values[i / 2].im;
    const std::int64_t rounded = rounder.round(value, in_octave<-1>(own * shared[i]));
    const std::int64_t carry_in = carry;
    const std::uint32_t size = sizes.next();
    carry = split(simt::multiply_add_64(rounded, multiplier, carry), size, words[i]);
    checksum.add_word(words[i], carry_in, size);
  }
  return carry;
}

/// Adds a carry to a finished run of at least three words. Nothing is carried out.
template <class Checksum>
LEHMER_DEVICE void absorb(std::int32_t* words, std::int64_t carry, WordSizes sizes, Checksum& checksum) {
  checksum.begin_run(sizes.get_fraction());
  LEHMER_UNROLL
  for (int i = 0; i < 2; ++i) {
    const std::int64_t carry_in = carry;
    const std::uint32_t size = sizes.next();
    const std::int32_t before = words[i];
    carry = split(carry + before, size, words[i]);
    checksum.add_word(words[i] - before, carry_in, size);
  }
  words[2] = static_cast<std::int32_t>(carry + words[2]);
  checksum.add_word(static_cast<std::int32_t>(carry), carry, 0);
}

/// values = words * weights.
template <int Words>
LEHMER_DEVICE void weigh(Complex* values, const std::int32_t* words, double own, const double (&shared)[Words]) {
  const auto weighted = [&](int i) { return words[i] * in_octave<0>(own * shared[i]); };
  LEHMER_UNROLL
  for (int i = 0; i < Words; i += 2) values[i / 2] = {weighted(i), weighted(i + 1)};
}

/// An injected fault: one thread flips these bits of a carry from another block, or of a word that it has finished.
struct CarryFault {
  std::int32_t carry_mask = 0;
  std::int32_t word_mask = 0;
  std::uint16_t block = 0;   ///< Modulo the number of blocks.
  std::uint16_t thread = 0;  ///< Modulo the number of threads that receive such a carry.

  [[nodiscard]] LEHMER_DEVICE bool is_for(int block_index, int thread_index, int thread_count) const {
    return (carry_mask | word_mask) != 0 && block_index == block % simt::blocks() &&
           thread_index == thread % thread_count;
  }
};

/// What a carry pass is to do, in either engine.
struct CarryTask {
  const Step* step = nullptr;  ///< Null for a plain one.
  bool convolved = false;      ///< The values come from a convolution, and not from rest.
  bool from_words = false;     ///< Start from the words instead of the values.
  bool keep_words = false;     ///< Write the words as well as the values.
  Quad* words = nullptr;
  std::uint32_t* peak = nullptr;  ///< For Rounder::report.
  /// If set, the pass reports X and C here. X is that of the words before the step's subtraction.
  ChecksumSlot* checksum_slot = nullptr;
  ChecksumWeights checksum_weights{};
  CarryFault fault{};  ///< Only with a checksum_slot.

  LEHMER_DEVICE void report_step(const Step& applied) const {
    simt::atomic_add(&checksum_slot->stripes[0].words, applied.get_tag());
  }
  [[nodiscard]] LEHMER_DEVICE Step read_step() const { return step == nullptr ? Step{} : *step; }
};

}  // namespace lehmer::gpu
