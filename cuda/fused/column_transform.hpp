// The transform of a column tile, between its slots and the rows of words that the threads hold.
//
// With P = square_points, the slot of outer digit a and offset t, 0 < t < P / 2, holds the frequency t + P a and the
// conjugate of its negative. Conjugation turns the transform around, so the outer stage treats both alike, and the
// second yields the conjugate of point -t of each square. The middle stage has signed digits, and conjugates the
// negative ones as it reads them.
//
// The multiples of P / 2 are mirrors of one another. Multiple h, from 0 to outer, lies in the slot of offset 0 and
// digit h, the last of them in the lead. The threads of offset 0 gather from there, and stand for the offsets 0 and
// -P / 2.
#pragma once

#include "fused/butterfly.hpp"
#include "fused/params.hpp"
#include "fused/square.hpp"

namespace lehmer::gpu::fused {

template <Shape S>
class ColumnTransform {
  static constexpr int kColumns = S.batch;
  static constexpr int kInner = S.inner();
  static constexpr int kHalf = S.side / 2;
  static constexpr int kPowers = tabulated_powers(S);

 public:
  struct Constants {
    Complex middle[S.outer][kHalf];
    Complex inner[kPowers][S.inner_threads()];
  };

  /// The outer stage, from the slots at `home` into registers. `home` may be the tile that scatter() then writes.
  LEHMER_DEVICE static void descend_outer(Complex* v, const Complex* home, int thread) {
    for_each_slot(thread, [&](int a, int position, bool mirrored, bool /*own_mirror*/) {
      v[a] = conj_if(mirrored, home[position]);
    });
    dft<S.outer, +1>(v);
  }

  LEHMER_DEVICE static void scatter(const Complex* v, Complex* tile, int thread) {
    simt::sync_warp();
    LEHMER_UNROLL
    for (int m = 0; m < S.outer; ++m) tile[S.position(thread, m)] = v[m];
  }

  LEHMER_DEVICE static void ascend_outer(const Complex* tile, Complex* home, int thread) {
    Complex v[S.outer];
    LEHMER_UNROLL
    for (int m = 0; m < S.outer; ++m) v[m] = tile[S.position(thread, m)];
    dft<S.outer, -1>(v);
    simt::sync_warp();
    for_each_slot(thread, [&](int a, int position, bool mirrored, bool own_mirror) {
      home[position] = conj_if(mirrored, v[a]);
      if (own_mirror) home[position ^ kColumns] = conj(v[a]);
    });
  }

  /// The other two stages. They leave v[c * columns + w] = column w of the thread's c-th row.
  LEHMER_DEVICE static void descend_square(Complex* v, Complex* tile, const Constants& constants, int thread) {
    const Square<S> square(tile, thread);
    for_each_point(square, [&](int k, const Complex& value, bool mirrored) { v[k] = conj_if(mirrored, value); });
    evaluate<S.side>(v, middle_powers(square, constants));
    square.to_inner(v, square.lane());
    evaluate<kInner, kColumns>(v, inner_powers(constants, thread));
  }

  LEHMER_DEVICE static void ascend_square(Complex* v, Complex* tile, const Constants& constants, int thread) {
    const Square<S> square(tile, thread);
    interpolate<kInner, kColumns>(v, inner_powers(constants, thread));
    square.to_middle(v, square.lane());
    interpolate<S.side>(v, middle_powers(square, constants));
    for_each_point(square, [&](int k, Complex& value, bool mirrored) { value = conj_if(mirrored, v[k]); });
  }

 private:
  /// Calls visit(a, position, whether it holds the conjugate, whether it is its own mirror) for each outer digit.
  template <class Visit>
  LEHMER_DEVICE static void for_each_slot(int thread, Visit visit) {
    if (simt::uniform(thread) >= simt::kWarp) {
      LEHMER_UNROLL
      for (int a = 0; a < S.outer; ++a) visit(a, S.position(thread, a), false, false);
      return;
    }
    // Digit a is the multiple h = 2 a + odd. Its slots rise until h = outer, and then fall again as their mirrors.
    const bool gathers = thread < 2 * kColumns;
    const int odd = thread / kColumns % 2;
    const int step = gathers ? 2 * S.group() : S.group();
    const int rising = gathers ? thread + odd * S.group() : S.position(thread, 0);
    const int falling = gathers ? (thread ^ kColumns) + (2 * S.outer - odd) * S.group() : rising;
    LEHMER_UNROLL
    for (int a = 0; a < S.outer; ++a) {
      if (2 * a + 1 < S.outer) {
        visit(a, rising + a * step, false, a == 0 && gathers && odd == 0);
      } else if (2 * a > S.outer) {
        visit(a, falling + a * (gathers ? -step : step), gathers, false);
      } else {
        const bool in_lead = gathers && 2 * a + odd == S.outer;
        const bool falls = gathers && 2 * a + odd > S.outer;
        const int in_tile = falls ? falling - a * step : rising + a * step;
        visit(a, in_lead ? thread - 2 * kColumns : in_tile, falls, in_lead);
      }
    }
  }

  LEHMER_DEVICE static int inner_digit(const Square<S>& square) {
    return (square.lane() / kColumns ^ kInner / 2) - kInner / 2;
  }

  /// Calls visit(k, value, whether it is the conjugate) for the point inner * d + u of each middle digit d, where u is
  /// the lane's inner digit. For u < 0 the digit -side / 2 would leave the square, so it is +side / 2 instead.
  template <class Visit>
  LEHMER_DEVICE static void for_each_point(const Square<S>& square, Visit visit) {
    const int u = inner_digit(square);
    const int size = u < 0 ? -u : u;
    // A slot swaps its halves where that spares the middle stage a bank conflict. The row pass treats both alike.
    const auto index = [&](int offset, bool mirrored) {
      const int swap = (offset & 4 / kColumns) != 0 ? kColumns : 0;
      return offset * 2 * kColumns + ((square.lane() % kColumns + (mirrored ? kColumns : 0)) ^ swap);
    };
    visit(0, square.at(index(size, u < 0)), u < 0);
    visit(kHalf, square.at(index(-size & (S.square_points() / 2 - 1), u >= 0)), u >= 0);
    LEHMER_UNROLL
    for (int d = 1; d < kHalf; ++d) {
      visit(d, square.at(index(kInner + u, false), d - 1), false);
      visit(S.side - d, square.at(index(kInner - u, true), d - 1), true);
    }
  }

  LEHMER_DEVICE static auto middle_powers(const Square<S>& square, const Constants& constants) {
    return
        [&](int d) { return conj_if(d == kHalf && inner_digit(square) < 0, constants.middle[square.number()][d - 1]); };
  }

  LEHMER_DEVICE static auto inner_powers(const Constants& constants, int thread) {
    return [&constants, thread](int d) {
      return d == 3 ? constants.inner[0][thread] * constants.inner[1][thread] : constants.inner[d / 2][thread];
    };
  }
};

}  // namespace lehmer::gpu::fused
