// The instructions that only trial factoring needs. An emulated thread is never interrupted, so on the host the atomic
// ones are plain code.
#pragma once

#include <bit>
#include <cstdint>

#include "common/simt.hpp"

namespace lehmer::gpu::trial {

#ifdef __CUDACC__

/// Bits in shared memory. They are numbered from origin(), a multiple of 32, which spares an addition for each.
class Bitmap {
 public:
  LEHMER_DEVICE explicit Bitmap(std::uint32_t* words) : origin_(__shfl_sync(~0U, simt::address(words) * 8, 0)) {}
  LEHMER_DEVICE std::uint32_t origin() const { return origin_; }
  /// In the word whose first bit is number 8 * byte.
  LEHMER_DEVICE void set(std::uint32_t byte, std::uint32_t bits) const {
    asm volatile("red.shared.or.b32 [%0], %1;" ::"r"(byte), "r"(bits) : "memory");
  }

 private:
  std::uint32_t origin_;
};

LEHMER_DEVICE void add_to(std::uint32_t* sum, std::uint32_t value) { atomicAdd(sum, value); }
LEHMER_DEVICE void add_to(std::uint64_t* sum, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), value);
}
/// (*counter)++. An addition would be wrapped in votes and shuffles.
LEHMER_DEVICE std::uint32_t take_ticket(std::uint32_t* counter) { return atomicInc(counter, 0x7fffffff); }

/// Only for keeping a warp together: on the host each thread answers for itself.
LEHMER_DEVICE bool any_in_warp(bool yes) { return __any_sync(~0U, yes); }

LEHMER_DEVICE std::uint32_t top_bit(std::uint32_t word) {
  std::uint32_t position;
  asm("bfind.u32 %0, %1;" : "=r"(position) : "r"(word));
  return position;
}

/// Left to itself, nvcc widens x first.
LEHMER_DEVICE std::uint64_t signed_square(std::int32_t x) {
  std::uint64_t square;
  asm("mul.wide.s32 %0, %1, %1;" : "=l"(square) : "r"(x));
  return square;
}

/// Makes the compiler keep the value in a register. It would otherwise compute it again at each use in a loop.
LEHMER_DEVICE double kept(double x) {
  asm volatile("" : "+d"(x));
  return x;
}

/// Looks only at the high word of x, and gives only a high word.
LEHMER_DEVICE double rough_reciprocal(double x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

#else

class Bitmap {
 public:
  explicit Bitmap(std::uint32_t* words) : words_(words) {}
  [[nodiscard]] std::uint32_t origin() const { return origin_; }
  void set(std::uint32_t byte, std::uint32_t bits) const { words_[byte / 4 - origin_ / 32] |= bits; }

 private:
  std::uint32_t* words_;
  std::uint32_t origin_ = 32 * 7;  ///< Not 0, as on a card.
};

inline void add_to(std::uint32_t* sum, std::uint32_t value) { *sum += value; }
inline void add_to(std::uint64_t* sum, std::uint64_t value) { *sum += value; }
inline std::uint32_t take_ticket(std::uint32_t* counter) { return (*counter)++; }
inline bool any_in_warp(bool yes) { return yes; }
inline std::uint32_t top_bit(std::uint32_t word) { return 31 - std::countl_zero(word); }
inline std::uint64_t signed_square(std::int32_t x) { return std::int64_t{x} * x; }

inline double kept(double x) { return x; }

inline double rough_reciprocal(double x) {
  const auto cut = [](double y) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(y) >> 32 << 32); };
  return cut(1 / cut(x));
}

#endif

}  // namespace lehmer::gpu::trial
