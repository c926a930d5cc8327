// How the irrational-base discrete weighted transform (Crandall and Fagin, 1994) cuts p bits into N words.
//
// Word j starts at bit ceil(p j / N). Its weight is 2^(phase / N), with phase = -p j mod N, and it has one bit more
// than floor(p / N) exactly when phase < p mod N. Words are balanced: one of b bits lies near [-2^(b-1), 2^(b-1)).
#pragma once

#include <cstdint>

#include "common/simt.hpp"

namespace lehmer::gpu {

/// The fewest bits a word, and the most words, for which the bounds of carry.hpp are proved.
inline constexpr std::uint32_t kMinBitsPerWord = 8;
inline constexpr std::uint32_t kMaxLength = 1U << 27;

struct WordCut {
  std::uint32_t p;
  std::uint32_t length;

  /// For word = length, this is p.
  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t first_bit(std::uint32_t word) const {
    return static_cast<std::uint32_t>((std::uint64_t{p} * word + length - 1) / length);
  }
  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t compute_phase(std::uint32_t word) const {
    return first_bit(word) * length - p * word;  // Exact modulo 2^32, and less than the length.
  }
  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t word_of(std::uint32_t bit) const {
    return static_cast<std::uint32_t>(std::uint64_t{bit} * length / p);
  }
};

/// Words travel in fours, which makes for 16-byte accesses.
struct alignas(16) Quad {
  std::int32_t word[4];
};

/// Where an engine keeps word j while a residue is in the form of words.
///
/// After a rotation, the words are the rows of a matrix that is cut into tiles of `run` columns. Within a tile, row
/// a + outer * (b + side * c) belongs to thread a * side + b, as its c-th run; and the threads' quads are interleaved.
struct WordOrder {
  std::uint32_t length;
  std::uint32_t rotation;
  std::uint32_t rows;
  std::uint32_t run;
  std::uint32_t outer;
  std::uint32_t side;

  static WordOrder natural(std::uint32_t length) { return {length, 0, 1, 4, 1, 1}; }

  [[nodiscard]] LEHMER_SHARED_CODE std::uint32_t place(std::uint32_t word) const {
    const std::uint32_t rotated = (word + rotation) % length;
    const std::uint32_t row = rotated / (length / rows);
    const std::uint32_t column = rotated % (length / rows);
    const std::uint32_t threads = outer * side;
    const std::uint32_t thread = row % outer * side + row / outer % side;
    const std::uint32_t own = row / threads * run + column % run;
    return column / run * rows * run + (own / 4 * threads + thread) * 4 + own % 4;
  }
};

}  // namespace lehmer::gpu
