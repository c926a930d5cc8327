// The exchange between the middle and the inner stage, which transposes one square within its own memory.
//
// A square's `side` threads are neighbours in a warp, so no wider barrier is needed. Places are swizzled so that any
// eight of them touch eight different 16-byte banks.
#pragma once

#include "common/complex.hpp"
#include "fused/shape.hpp"

namespace lehmer::gpu::fused {

template <Shape S>
class Square {
 public:
  /// For a thread below S.inner_threads().
  LEHMER_DEVICE Square(Complex* tile, int thread) : tile_(tile), thread_(static_cast<unsigned>(thread)) {}

  [[nodiscard]] LEHMER_DEVICE int number() const { return static_cast<int>(thread_ / S.side); }
  [[nodiscard]] LEHMER_DEVICE int lane() const { return static_cast<int>(thread_ % S.side); }
  /// The value `groups` groups after value `index`.
  [[nodiscard]] LEHMER_DEVICE Complex& at(int index, int groups = 0) const {
    return tile_[S.position(index, number()) + groups * S.group() * S.outer];
  }

  /// Hands v[m] to the thread of lane m, where it becomes v[column].
  LEHMER_DEVICE void to_inner(Complex* v, int column) const {
    sync();
    LEHMER_UNROLL
    for (int m = 0; m < S.side; ++m) in_column(m, column) = v[m];
    sync();
    LEHMER_UNROLL
    for (int c = 0; c < S.side; ++c) v[c] = in_own_row(c);
  }

  /// The way back. The square's memory is free afterwards.
  LEHMER_DEVICE void to_middle(Complex* v, int column) const {
    LEHMER_UNROLL
    for (int c = 0; c < S.side; ++c) in_own_row(c) = v[c];
    sync();
    LEHMER_UNROLL
    for (int m = 0; m < S.side; ++m) v[m] = in_column(m, column);
    sync();
  }

 private:
  // Cell (row, column) lies in place column ^ (row & 7) of its row. In this form an address takes one instruction.
  [[nodiscard]] LEHMER_DEVICE Complex& in_column(int row, int column) const {
    return flipped(&at(0) + column, row & 7)[S.position(row * S.side, 0)];
  }
  [[nodiscard]] LEHMER_DEVICE Complex& in_own_row(int column) const {
    return flipped(&at(lane() * S.side) + (lane() & 7), column & 7)[column & 8];
  }
  LEHMER_DEVICE static Complex* flipped(Complex* cell, int places) {
    return static_cast<Complex*>(simt::flipped(cell, places * sizeof(Complex)));
  }

  LEHMER_DEVICE void sync() const {
    constexpr int kRest = S.inner_threads() % simt::kWarp;
    if (kRest != 0 && thread_ / simt::kWarp == S.inner_threads() / simt::kWarp) {
      simt::sync_warp(kRest);
    } else {
      simt::sync_warp();
    }
  }

  Complex* tile_;
  unsigned thread_;
};

}  // namespace lehmer::gpu::fused
