// The shape of one pass, and where its tile lies in memory. docs/internals/transform.md has the whole picture.
//
// A tile is `batch` transforms side by side, each in three stages: outer, middle and inner. The outer stage leaves
// `outer` squares of side * side values; `side` threads of one warp then take a square through the other two stages.
#pragma once

#include "common/simt.hpp"

namespace lehmer::gpu::fused {

struct Shape {
  int outer;  ///< The radix of the outer stage.
  int side;   ///< The radix of the middle stage, and the number of values that a thread holds from there on: 8 or 16.
  int batch;  ///< The columns of a column tile: 2 or 4. For a row tile 2: a row and its mirror.

  [[nodiscard]] LEHMER_SHARED_CODE constexpr int inner() const { return side / batch; }
  /// The length of each of a square's transforms.
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int square_points() const { return side * inner(); }
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int points() const { return outer * square_points(); }
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int values() const { return points() * batch; }

  [[nodiscard]] LEHMER_SHARED_CODE constexpr int outer_threads() const { return side * side; }
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int inner_threads() const { return outer * side; }
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int threads() const {
    return ((outer > side ? inner_threads() : outer_threads()) + simt::kWarp - 1) / simt::kWarp * simt::kWarp;
  }

  /// The squares are interleaved in groups of this many values. With a side of 16, all that one warp touches in the
  /// outer stage is then contiguous, so it can move its share without waiting for the others.
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int group() const { return 2 * side; }
  /// Where in the tile value `index` of a square is. Both are non-negative.
  [[nodiscard]] LEHMER_SHARED_CODE constexpr int position(int index, int square) const {
    const auto unsigned_index = static_cast<unsigned>(index);
    const auto size = static_cast<unsigned>(group());
    return (static_cast<int>(unsigned_index / size) * outer + square) * group() +
           static_cast<int>(unsigned_index % size);
  }
  /// A row tile numbers its points from -origin(), since its digits are signed.
  [[nodiscard]] constexpr int origin() const { return outer / 2 * square_points() + side / 2 * inner() + inner() / 2; }

  constexpr bool operator==(const Shape&) const = default;
};

/// A column tile has one slot more than half its rows. That slot comes first, at the end of this many values, which
/// keep the rest on a 128-byte boundary.
inline constexpr int kLead = 8;

/// How tiles reach a multiprocessor.
enum class Form {
  kDirect,  ///< One team a block, which loads and stores for itself. For any card.
  kRing,    ///< Two teams take turns on three or four buffers, which the copy engine fills and drains. For Hopper.
  kRelay,   ///< One team and two or three buffers, for tiles too large for the ring. For Hopper.
};

}  // namespace lehmer::gpu::fused
