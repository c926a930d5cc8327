// The row pass: finishes the transform of a row and its mirror, multiplies, and starts the way back.
//
// With even words A and odd words B, the row is the polynomial Z = A + iB and its conjugated mirror is Z' = A - iB.
// Both are evaluated at the same points y = gamma w^k, where gamma belongs to the slot; so the twiddles between the two
// passes cost nothing of their own. common/pointwise.hpp has the product of such a pair.
#pragma once

#include "fused/butterfly.hpp"
#include "fused/conveyor.hpp"
#include "fused/params.hpp"
#include "fused/square.hpp"

namespace lehmer::gpu::fused {

template <Shape S, Form F>
class RowPass {
  static_assert(S.batch == 2);
  static constexpr int kInner = S.inner();

  /// Powers 1, 2, ... of the middle stage's twiddle, then of the inner stage's; or one factor of each. A factor near 1
  /// is kept less 1, which makes a product with it almost exact: the slot's are, and a square's for the inner stage.
  static constexpr int kMiddlePowers = S.side / 2;
  using Powers = Complex[kMiddlePowers + kInner / 2];
  /// The factors that belong to the slot.
  struct Note {
    Complex outer[S.outer / 2];
    Powers powers;
  };
  /// Those that belong to a square, and to a lane of it.
  struct Constants {
    Powers squares[S.outer];
    Complex lanes[kInner / 2][S.side];
  };
  using Twiddles = Powers[S.outer];
  using Belt = Conveyor<S, F, Note, Constants, sizeof(Twiddles) * (F == Form::kRing ? 2 : 1)>;

 public:
  using Params = RowParams;
  static constexpr int kThreads = Belt::kThreads;
  static constexpr int kBlocksPerMultiprocessor = Belt::kBlocksPerMultiprocessor;
  static constexpr bool kUsesCopyEngine = Belt::kCopies;
  struct Shared {
    typename Belt::Shared belt;
    Twiddles twiddles[Belt::kTeams];  ///< Slot times square.
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& shared) { RowPass(params, shared).run(); }

 private:
  LEHMER_DEVICE RowPass(const Params& params, Shared& shared)
      : params_(params),
        shared_(shared),
        belt_(shared.belt, params.constants, params.notes, params.deal.count(simt::block())) {}

  LEHMER_DEVICE void run() const {
    if constexpr (Belt::kCopies) {
      if (belt_.warp() == 0 && simt::elected()) simt::announce(&params_.map);
    }
    belt_.template start<Start::kStaggered>(requester());
    LEHMER_KEEP_LOOP
    for (int turn = belt_.team(); turn < belt_.turns(); turn += Belt::kTeams) {
      belt_.await(turn);
      // The mailbox already orders this turn after the other team's use of its buffer. The baton says so again in a way
      // that compute-sanitizer's racecheck can follow.
      belt_.forward_baton(turn);
      if (belt_.in_outer_stage()) descend_outer(turn);
      if (belt_.has_square()) make_twiddles(turn);
      belt_.sync_team();
      Complex v[S.side]{};
      if (belt_.has_square()) Middle(*this, turn, belt_.thread()).descend(v);
      belt_.recycle(turn, requester());
      if (belt_.has_square()) convolve_square(v, turn);
      if (params_.pointwise.keep_only) {
        belt_.abandon();
        continue;
      }
      belt_.sync_team();
      if (belt_.in_outer_stage()) ascend_outer(turn);
    }
    Belt::finish();
  }

  /// Neighbouring blocks take neighbouring slots, which share cache lines.
  LEHMER_DEVICE static int tile_of(int turn) { return turn * simt::blocks() + simt::block(); }
  [[nodiscard]] LEHMER_DEVICE const Note& note(int turn) const { return belt_.note(turn, tile_of(turn)); }

  /// The corner of a thread's or a warp's values, in the coordinates of RowParams::map.
  struct Corner {
    int x;
    int y;
    int z;
  };
  [[nodiscard]] LEHMER_DEVICE Corner corner(int turn, int thread) const {
    const int shift = params_.columns / 2 + 1;  // A slot has 4 or 8 values.
    const int slot =
        static_cast<int>(std::uint64_t{params_.parts_reciprocal} * static_cast<unsigned>(tile_of(turn)) >> 31);
    const int part = tile_of(turn) - slot * params_.parts;
    return {2 * ((slot << shift) + (thread & (2 * params_.columns - 1))), thread >> shift, part * S.outer};
  }

  [[nodiscard]] LEHMER_DEVICE auto requester() const {
    return [this](auto turn) {
      const Corner at = corner(turn, belt_.warp() * simt::kWarp);
      simt::fetch_box(belt_.buffer(turn) + belt_.warp() * Belt::kShare, &params_.map, at.x, at.y, at.z,
                      belt_.order(turn, tile_of(turn), Belt::kShare));
    };
  }

  /// Gives the place of each outer digit as the pass finds and leaves it.
  [[nodiscard]] LEHMER_DEVICE auto home(int turn) const {
    if constexpr (Belt::kCopies) {
      Complex* first = belt_.buffer(turn) + S.position(belt_.thread(), 0);
      return [first](int digit) -> Complex& { return first[digit * S.group()]; };
    } else {
      const Corner at = corner(turn, belt_.thread());
      const int digit_stride = (S.square_points() >> params_.columns / 2) * params_.tile_stride;
      Complex* first = params_.first_slot + (at.x / 2 + at.y * params_.tile_stride + at.z * digit_stride);
      return [first, digit_stride](int digit) -> Complex& { return first[digit * digit_stride]; };
    }
  }

  LEHMER_DEVICE void descend_outer(int turn) const {
    Complex v[S.outer];
    const auto from = home(turn);
    LEHMER_UNROLL
    for (int k = 0; k < S.outer; ++k) v[k] = from(stored_digit(k, S.outer));
    v[0] = params_.scale * v[0];
    evaluate<S.outer>(v, [&](int d) { return note(turn).outer[d - 1]; });

    Complex* to = belt_.buffer(turn) + S.position(belt_.thread(), 0);
    LEHMER_UNROLL
    for (int m = 0; m < S.outer; ++m) to[m * S.group()] = v[m];
  }

  LEHMER_DEVICE void ascend_outer(int turn) const {
    Complex v[S.outer];
    const Complex* from = belt_.buffer(turn) + S.position(belt_.thread(), 0);
    LEHMER_UNROLL
    for (int m = 0; m < S.outer; ++m) v[m] = from[m * S.group()];
    const auto to = home(turn);
    const auto power = [&](int d) { return note(turn).outer[d - 1]; };
    const auto store = [&](int k) { to(stored_digit(k, S.outer)) = k == 0 ? params_.scale * v[0] : v[k]; };
    if constexpr (S.outer > 24) {  // Too many to hold beside their twiddles.
      interpolate<S.outer>(v, power, store);
    } else {
      interpolate<S.outer>(v, power);
      LEHMER_UNROLL
      for (int k = 0; k < S.outer; ++k) store(k);
    }
    Belt::dispatch([&] {
      const Corner at = corner(turn, belt_.warp() * simt::kWarp);
      simt::send_box(&params_.map, at.x, at.y, at.z, belt_.buffer(turn) + belt_.warp() * Belt::kShare);
    });
  }

  /// The threads of a square share these twiddles, and make one each.
  LEHMER_DEVICE void make_twiddles(int turn) const {
    const Square<S> square(belt_.buffer(turn), belt_.thread());
    const int i = square.lane();
    if (i >= kMiddlePowers + kInner / 2) return;
    const Complex kept = belt_.constants().squares[square.number()][i];
    const Complex whole{i < kMiddlePowers ? kept.re : kept.re + 1, kept.im};
    shared_.twiddles[belt_.team()][square.number()][i] = kept + whole * note(turn).powers[i];
  }

  /// A thread's part in the middle stage.
  class Middle {
   public:
    LEHMER_DEVICE Middle(const RowPass& pass, int turn, int thread)
        : square_(pass.belt_.buffer(turn), thread),
          twiddles_(pass.shared_.twiddles[pass.belt_.team()][square_.number()]),
          columns_(pass.params_.columns) {}

    LEHMER_DEVICE void descend(Complex* v) const {
      LEHMER_UNROLL
      for (int k = 0; k < S.side; ++k) v[k] = value(k);
      evaluate<S.side>(v, [&](int d) { return twiddles_[d - 1]; });
      square_.to_inner(v, inner_register());
    }

    LEHMER_DEVICE void ascend(Complex* v) const {
      square_.to_middle(v, inner_register());
      interpolate<S.side>(v, [&](int d) { return twiddles_[d - 1]; });
      LEHMER_UNROLL
      for (int k = 0; k < S.side; ++k) value(k) = v[k];
    }

   private:
    [[nodiscard]] LEHMER_DEVICE Complex& value(int k) const {
      const int digit = stored_digit(k, S.side);
      return (&square_.at(square_.lane(), digit / 2))[digit % 2 * S.side];
    }
    /// Lanes run over columns, then over the row and its mirror, then over column tiles. The inner stage wants pairs.
    [[nodiscard]] LEHMER_DEVICE int inner_register() const {
      const int lane = square_.lane();
      const int digit = (lane & -(2 * columns_)) / 2 + (lane & (columns_ - 1));
      return 2 * (digit ^ kInner / 2) + ((lane & columns_) != 0 ? 1 : 0);
    }

    Square<S> square_;
    const Complex* twiddles_;
    int columns_;
  };

  /// From the inner stage down to the product, and up again through the middle stage.
  LEHMER_DEVICE void convolve_square(Complex* v, int turn) const {
    const Square<S> square(belt_.buffer(turn), belt_.thread());
    const Complex* twiddles = shared_.twiddles[belt_.team()][square.number()] + kMiddlePowers;
    Complex powers[kInner / 2];
    LEHMER_UNROLL
    for (int d = 0; d < kInner / 2; ++d) {
      const Complex root = belt_.constants().lanes[d][square.lane()];
      powers[d] = root + root * twiddles[d];
    }
    const auto power = [&](int d) { return powers[d - 1]; };
    evaluate<kInner, 2>(v, power);
    if (!multiply(v, powers[0], turn)) return;
    interpolate<kInner, 2>(v, power);
    Middle(*this, turn, belt_.thread_again()).ascend(v);
  }

  /// Pair m of v is at the point y = rho w^m. A spectrum keeps v[i] at first + i * inner_threads. Tells whether to go
  /// on.
  LEHMER_DEVICE bool multiply(Complex* v, Complex rho, int turn) const {
    const auto first = [&] { return tile_of(turn) * S.values() + belt_.thread(); };
    const Pointwise& pointwise = params_.pointwise;
    if (pointwise.keep != nullptr) {
      Complex* kept = pointwise.keep + first();
      LEHMER_UNROLL
      for (int i = 0; i < S.side; ++i) kept[i * S.inner_threads()] = v[i];
      if (pointwise.keep_only) return false;
    }
    const auto for_each_pair = [&](auto body) {
      const Complex quarter = -0.25 * rho;
      unrolled<kInner>([&](auto m) {
        constexpr int kM = decltype(m)::value;
        const Complex y = rotate<kM / (kInner / 4), 4>(rotate<kM % (kInner / 4), kInner>(quarter));
        body(2 * kM, Complex{y.re - 0.25, y.im});
      });
    };
    if (pointwise.factor == nullptr) {
      for_each_pair([&](int i, Complex coupling) { square_pair(v[i], v[i + 1], coupling); });
    } else {
      const int own = first();
      for_each_pair([&](int i, Complex coupling) {
        const Complex factor = pointwise.factor_at(own + i * S.inner_threads());
        const Complex mirror = pointwise.factor_at(own + (i + 1) * S.inner_threads());
        multiply_pair(v[i], v[i + 1], factor, mirror, coupling);
      });
    }
    return true;
  }

  const Params& params_;
  Shared& shared_;
  Belt belt_;
};

}  // namespace lehmer::gpu::fused
