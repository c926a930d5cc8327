// Montgomery's ladder on one curve, done by a team with a member for each of a number's L tiles.
//
// On a card the members are threads, the numbers lie in shared memory, and a barrier ends each phase. On the host one
// thread takes the members in turn. Member k sums the products of tiles whose places add up to k, cuts the sum into two
// tiles and a carry, and after the barrier gathers what falls to its own place.
//
// Modulo 2^p - 1, tile k starts at bit ceil(p k / L), as in the weighted transform: places wrap round, a product of two
// tiles lands on its place or one bit above, and there is no reduction at all. Any other modulus has tiles of one span
// B, and its products are divided by B^L, as in Montgomery's method. The ladder's formulas are homogeneous, so that
// factor changes no point, and numbers need no conversion.
#pragma once

#include <cstdint>

#include "engine/curve_tile.hpp"

namespace lehmer::curve {

/// How a number is cut up.
struct Shape {
  int limbs = 0;      ///< K, in a tile.
  int tiles = 0;      ///< L.
  int limb_bits = 0;  ///< w.
  int bits = 0;       ///< That all the tiles span: p, or a multiple of L.
  bool mersenne = false;
};

/// The multiplier bits of one launch.
struct LadderSteps {
  static constexpr int kMaxCount = 4096;

  int count;
  std::uint32_t bits[kMaxCount / 32];

  [[nodiscard]] constexpr bool get_bit(int index) const { return (bits[index / 32] >> index % 32 & 1) != 0; }
};

/// One step of the digest of a launch's bits, which starts at 0. For a constant bit it is a linear congruential
/// generator of period 2^32. A change to any one bit changes the digest.
constexpr std::uint32_t digest_bit(std::uint32_t digest, bool bit) { return digest * 0x915f77f5 + (bit ? 3 : 1); }

/// A curve's checksum after a launch whose bits have this digest.
constexpr std::uint32_t add_digest(std::uint32_t checksum, std::uint32_t digest) {
  return digest_bit(checksum ^ digest, false);
}

/// A team's numbers. A point (X : Z) is kept as X + Z and X - Z.
enum Slot : std::uint8_t { kPlus, kMinus, kOtherPlus, kOtherMinus, kSpare, kLowHalves, kHighHalves, kSlots };
inline constexpr int kStateSlots = 4;

/// Where a curve's tiles and carries lie, among those of other curves.
template <int K>
struct Desk {
  Tile<K>* tiles;
  std::int64_t* carries;
  int tile_stride;
  int slot_stride;

  [[nodiscard]] LEHMER_LIMB_CODE Tile<K>& at(int slot, int k) const {
    return tiles[slot * slot_stride + k * tile_stride];
  }
  [[nodiscard]] LEHMER_LIMB_CODE std::int64_t& carry(int k) const { return carries[k * tile_stride]; }
};

/// What a member keeps in registers.
template <int K>
struct Member {
  int k = 0;
  int t = 0;         ///< The bits of its top limb,
  int next_t = 0;    ///< and of the next member's.
  int lag = 0;       ///< L times the distance from p k / L up to the tile's start.
  int half_lag = 0;  ///< The same for tile k / 2.
  Sum<K> sum;

  Member() = default;
  LEHMER_LIMB_CODE Member(const Shape& shape, int place) : k(place) {
    const auto start = [&](int i) { return (shape.bits * i + shape.tiles - 1) / shape.tiles; };
    const int below_top = (K - 1) * shape.limb_bits;
    t = start(k + 1) - start(k) - below_top;
    next_t = start(k + 2) - start(k + 1) - below_top;
    lag = start(k) * shape.tiles - shape.bits * k;
    half_lag = start(k / 2) * shape.tiles - shape.bits * (k / 2);
  }
};

/// `Team::phase(work)` calls work(member) for each member, and ends when all have done so.
template <int K, bool Mersenne, class Team>
class Climber {
 public:
  /// `table` is that of Layout::table().
  LEHMER_LIMB_CODE Climber(Team& team, const Desk<K>& desk, const Shape& shape, const Tile<K>* table,
                           std::uint32_t sigma)
      : team_(team),
        desk_(desk),
        table_(table),
        tiles_(shape.tiles),
        w_(shape.limb_bits),
        lag_step_(shape.bits % shape.tiles),
        sigma_(sigma) {}

  /// From the points nP and (n + 1)P to those for 2n + bit. With (A + 2) / 4 = sigma / 2^32 and x(P) = 2, that takes
  /// four products and four squares. It is a loop over a list, so that each kind of work is compiled once.
  LEHMER_LIMB_CODE void step(bool bit) {
    LEHMER_ONE_COPY
    for (int n = 0; n < kOrders; ++n) {
      const Order order = order_at(n);
      const int x = order.x ^ (bit ? 2 : 0);
      const int y = order.y ^ (bit && order.y != kSpare ? 2 : 0);
      if (order.verb == kMultiply) {
        multiply(x, y);
      } else if (order.verb == kRaise || order.verb == kAddSigmaTimes) {
        scale(x, order.verb == kRaise ? 32 : 0, y, order.verb == kRaise ? 0 : sigma_);
      } else {
        mix(x, y, order.verb);
      }
    }
  }

  /// Returns the digest of the bits that the steps have used.
  LEHMER_LIMB_CODE std::uint32_t run_steps(const LadderSteps& steps) {
    std::uint32_t digest = 0;
    LEHMER_ONE_COPY
    for (int n = 0; n < steps.count; ++n) {
      const bool bit = steps.get_bit(n);
      digest = digest_bit(digest, bit);
      step(bit);
    }
    return digest;
  }

 private:
  enum Verb : std::uint8_t {
    kMultiply,      ///< x = x y.
    kMix,           ///< (x, y) = (x + y, x - y).
    kMixTwice,      ///< (x, y) = (x + 2y, x - 2y).
    kDifference,    ///< spare = x - y.
    kRaise,         ///< x = 2^32 x.
    kAddSigmaTimes  ///< x = x + sigma y.
  };
  struct Order {
    int verb;
    int x;
    int y;
  };
  static constexpr int kOrders = 14;

  /// The list is packed into three constants, four bits to an entry, since a card cannot index its registers.
  static constexpr std::uint64_t packed(int Order::* field) {
    constexpr Order kList[kOrders] = {
        // The other point becomes the sum of the two.
        {kMultiply, kOtherPlus, kMinus},
        {kMultiply, kOtherMinus, kPlus},
        {kMix, kOtherPlus, kOtherMinus},
        {kMultiply, kOtherPlus, kOtherPlus},
        {kMultiply, kOtherMinus, kOtherMinus},
        {kMixTwice, kOtherPlus, kOtherMinus},
        // The first is doubled, with both coordinates 2^32 times too large.
        {kMultiply, kPlus, kPlus},
        {kMultiply, kMinus, kMinus},
        {kDifference, kPlus, kMinus},
        {kRaise, kMinus, kSpare},
        {kMultiply, kPlus, kMinus},
        {kAddSigmaTimes, kMinus, kSpare},
        {kMultiply, kMinus, kSpare},
        {kMix, kPlus, kMinus},
    };
    std::uint64_t all = 0;
    for (int n = 0; n < kOrders; ++n) all |= static_cast<std::uint64_t>(kList[n].*field) << 4 * n;
    return all;
  }

  LEHMER_LIMB_CODE static Order order_at(int n) {
    constexpr std::uint64_t kVerbs = packed(&Order::verb);
    constexpr std::uint64_t kFirsts = packed(&Order::x);
    constexpr std::uint64_t kSeconds = packed(&Order::y);
    return {low_bits(kVerbs >> 4 * n, 4), low_bits(kFirsts >> 4 * n, 4), low_bits(kSeconds >> 4 * n, 4)};
  }

  [[nodiscard]] LEHMER_LIMB_CODE int before(int k) const { return (k == 0 ? tiles_ : k) - 1; }
  [[nodiscard]] LEHMER_LIMB_CODE bool ends_number(int k) const { return !Mersenne && k == tiles_ - 1; }
  [[nodiscard]] LEHMER_LIMB_CODE std::int64_t carry_into(int k) const {
    return Mersenne || k > 0 ? desk_.carry(before(k)) : 0;
  }

  LEHMER_LIMB_CODE void mix(int x, int y, int verb) {
    team_.phase([&](const Member<K>& me) {
      Tile<K> plus = desk_.at(x, me.k);
      Tile<K> minus = plus;
      Tile<K> other = desk_.at(y, me.k);
      if (verb == kMixTwice) add(other, other);
      add(minus, other, -1);
      settle(minus, w_);
      desk_.at(verb == kDifference ? kSpare : y, me.k) = minus;
      if (verb == kDifference) return;
      add(plus, other);
      settle(plus, w_);
      desk_.at(x, me.k) = plus;
    });
  }

  /// x = x 2^shift + y factor.
  LEHMER_LIMB_CODE void scale(int x, int shift, int y, std::uint32_t factor) {
    team_.phase([&](const Member<K>& me) {
      const Tile<K> a = desk_.at(x, me.k);
      const Tile<K> b = desk_.at(y, me.k);
      Tile<K> scaled{};
      const auto column = [&](int k) { return (std::int64_t{a.limb[k]} << shift) + std::int64_t{b.limb[k]} * factor; };
      desk_.carry(me.k) = end_tile(scaled, carry_columns(scaled, w_, column), ends_number(me.k) ? kKeepsCarry : me.t);
      desk_.at(x, me.k) = scaled;
    });
    team_.phase([&](const Member<K>& me) {
      Tile<K> scaled = desk_.at(x, me.k);
      absorb(scaled, carry_into(me.k), w_);
      desk_.at(x, me.k) = scaled;
    });
  }

  /// Sets the member's sum to `count` products x[i] y[j], with i going down and j up. In a square, each stands for its
  /// mirror image too. `lag` is that of tile i.
  LEHMER_LIMB_CODE void sum_products(Member<K>& me, int x, int y, int i, int j, int count, int lag) const {
    me.sum = {};
    LEHMER_ONE_COPY
    for (; count > 0; --count) {
      const int one_above = Mersenne && lag > me.lag ? 1 : 0;
      const Tile<K> a = desk_.at(x, i);
      if (x == y && i == j) {
        me.sum.add_square(a, one_above);
      } else {
        const Tile<K> b = desk_.at(y, j);
        me.sum.add_product(a, b, one_above, x == y ? 1 : 0);
      }
      i = before(i);
      j = j + 1 == tiles_ ? 0 : j + 1;
      lag += lag + lag_step_ < tiles_ ? lag_step_ : lag_step_ - tiles_;
    }
  }

  /// Cuts the member's sum, and lays the pieces out at `place` for the others.
  LEHMER_LIMB_CODE void hand_out(const Member<K>& me, int place) const {
    Tile<K> low{};
    Tile<K> high{};
    desk_.carry(place) = me.sum.cut(low, high, w_, me.t, ends_number(place) ? kKeepsCarry : me.next_t);
    desk_.at(kLowHalves, place) = low;
    desk_.at(kHighHalves, place) = high;
  }

  /// The tile made of the low half at one place and the high half at the place before. A place outside gives nothing.
  [[nodiscard]] LEHMER_LIMB_CODE Tile<K> gather(int place, int end) const {
    Tile<K> tile{};
    if (Mersenne || place < end) tile = desk_.at(kLowHalves, place);
    if (!Mersenne && place == 0) {
      settle(tile, w_);
      return tile;
    }
    const Tile<K> high = desk_.at(kHighHalves, before(place));
    add(tile, high);
    absorb(tile, carry_into(before(place)), w_);
    return tile;
  }

  LEHMER_LIMB_CODE void multiply(int x, int y) {
    if constexpr (Mersenne) {
      team_.phase([&](Member<K>& me) {
        const bool square = x == y;
        const int i = square ? me.k / 2 : me.k;
        sum_products(me, x, y, i, me.k - i, square ? (tiles_ - me.k % 2) / 2 + 1 : tiles_,
                     square ? me.half_lag : me.lag);
        hand_out(me, me.k);
      });
    } else {
      multiply_and_divide(x, y);
    }
    team_.phase([&](const Member<K>& me) { desk_.at(x, me.k) = gather(Mersenne ? me.k : me.k + 1, tiles_); });
  }

  /// Hands out x y / B^(L - 1) modulo N, as L sums whose lowest tile is zero. The product's lowest L - 1 tiles are
  /// multiplied by negative powers of B from the table, all at once, and one step of Montgomery's clears the next.
  LEHMER_LIMB_CODE void multiply_and_divide(int x, int y) {
    const int last = tiles_ - 1;
    team_.phase([&](Member<K>& me) {
      LEHMER_ONE_COPY
      for (int place = me.k == 0 ? last : me.k - 1;; place += tiles_) {
        const int top = place < last ? place : last;
        const int i = x == y ? place / 2 : top;
        sum_products(me, x, y, i, place - i, i - (place - top) + 1, 0);
        if (place >= last) break;
        hand_out(me, place);
      }
    });
    if (last > 0) {
      team_.phase([&](Member<K>& me) {
        desk_.at(kLowHalves, me.k) = gather(me.k, last);
        if (me.k == 1) me.sum.add_limb(static_cast<std::int32_t>(desk_.carry(last - 1)));
      });
    }
    team_.phase([&](Member<K>& me) {
      LEHMER_ONE_COPY
      for (int i = 0; i < last; ++i) add_table_product(me, desk_.at(kLowHalves, i), i);
      if (me.k != 0) return;
      if (last > 0) me.sum.add_tile(desk_.at(kLowHalves, last));
      const Tile<K> inverse = table_[tiles_ * tiles_];
      desk_.at(x, 0) = me.sum.low_product(inverse, w_, me.t);
    });
    team_.phase([&](Member<K>& me) {
      add_table_product(me, desk_.at(x, 0), last);
      hand_out(me, me.k);
    });
  }

  LEHMER_LIMB_CODE void add_table_product(Member<K>& me, const Tile<K> factor, int row) const {
    const Tile<K> entry = table_[row * tiles_ + me.k];
    me.sum.add_product(factor, entry);
  }

  Team& team_;
  Desk<K> desk_;
  const Tile<K>* table_;
  int tiles_;
  int w_;
  int lag_step_;
  std::uint32_t sigma_;
};

}  // namespace lehmer::curve
