// The limb arithmetic of ECM, for the card and the host alike.
//
// A number is cut into tiles, and a tile into K signed limbs of w <= 29 bits. Products of limbs are summed in 64-bit
// columns with no carries between them, so the inner loop is nothing but multiply-adds. A tile spans
// (K - 1) w + t bits, where 1 <= t <= w - 3: its top limb has room for the sums that the ladder forms. In a settled
// tile the top limb is within 2^w and the others are within 2^(w - 1). docs/internals/ecm.md derives the bounds.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define LEHMER_LIMB_CODE __device__ __forceinline__
#define LEHMER_EACH_LIMB _Pragma("unroll")
#define LEHMER_ONE_COPY _Pragma("unroll 1")
#else
#define LEHMER_LIMB_CODE inline
#define LEHMER_EACH_LIMB
#define LEHMER_ONE_COPY
#endif

namespace lehmer::curve {

/// The words that a tile takes. With this padding, the threads of a warp load their tiles without a bank conflict.
constexpr int tile_words(int limbs) { return limbs % 8 == 0 ? limbs + 2 : limbs; }

template <int K>
struct alignas(K % 8 == 4 ? 16 : 8) Tile {
  static constexpr int kWords = tile_words(K);
  std::int32_t limb[kWords];
};

template <class Integer>
LEHMER_LIMB_CODE std::int32_t low_bits(Integer x, int bits) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(x) & ((1U << bits) - 1));
}

/// Carries from limb to limb, and leaves the last carry in the top one. The value does not change.
template <int K>
LEHMER_LIMB_CODE void settle(Tile<K>& x, int w) {
  const std::int32_t half = 1 << (w - 1);
  std::int32_t carry = 0;
  LEHMER_EACH_LIMB
  for (int k = 0; k < K - 1; ++k) {
    const std::int32_t raised = x.limb[k] + carry + half;
    x.limb[k] = low_bits(raised, w) - half;
    carry = raised >> w;
  }
  x.limb[K - 1] += carry;
}

/// x = x + factor y, not settled.
template <int K>
LEHMER_LIMB_CODE void add(Tile<K>& x, const Tile<K>& y, int factor = 1) {
  LEHMER_EACH_LIMB
  for (int k = 0; k < K; ++k) x.limb[k] += factor * y.limb[k];
}

/// x = x + carry, settled, for a carry within 2^(w + 28).
template <int K>
LEHMER_LIMB_CODE void absorb(Tile<K>& x, std::int64_t carry, int w) {
  x.limb[0] += low_bits(carry, w);
  x.limb[1] += static_cast<std::int32_t>(carry >> w);
  settle(x, w);
}

/// Stands for the t of a number's last tile, which passes no carry on and so may be negative.
inline constexpr int kKeepsCarry = 0;

/// Puts the low t bits of `rest` in the top limb, and returns the carry.
template <int K>
LEHMER_LIMB_CODE std::int64_t end_tile(Tile<K>& x, std::int64_t rest, int t) {
  x.limb[K - 1] = t == kKeepsCarry ? static_cast<std::int32_t>(rest) : low_bits(rest, t);
  return t == kKeepsCarry ? 0 : rest >> t;
}

/// Writes the low K - 1 limbs of the number whose columns are column(k), and returns the rest up to column K - 1.
template <int K, class Columns>
LEHMER_LIMB_CODE std::int64_t carry_columns(Tile<K>& x, int w, Columns column) {
  std::int64_t rest = column(0);
  LEHMER_EACH_LIMB
  for (int k = 0; k < K - 1; ++k) {
    x.limb[k] = low_bits(rest, w);
    rest = (rest >> w) + column(k + 1);
  }
  return rest;
}

/// A sum of products of limbs, modulo 2^64.
class Column {
 public:
  LEHMER_LIMB_CODE void add_product(std::int32_t a, std::int32_t b) {
#ifdef __CUDACC__
    // The unused carry keeps the compiler from regrouping the terms, which would take an instruction more for each.
    asm("{.reg .s64 t; mul.wide.s32 t, %1, %2; add.cc.s64 %0, %0, t;}" : "+l"(sum_) : "r"(a), "r"(b));
#else
    sum_ += static_cast<std::uint64_t>(std::int64_t{a} * b);
#endif
  }
  [[nodiscard]] LEHMER_LIMB_CODE std::uint64_t value() const { return sum_; }

 private:
  std::uint64_t sum_ = 0;
};

/// A sum of products of tiles, by one level of Karatsuba's method. The three parts are kept apart until the sum is
/// read. They may wrap round 2^64: only the true columns must fit.
template <int K>
class Sum {
 public:
  /// Adds (a 2^a_shift) (b 2^b_shift), for shifts of 0 or 1.
  LEHMER_LIMB_CODE void add_product(const Tile<K>& a, const Tile<K>& b, int a_shift = 0, int b_shift = 0) {
    LEHMER_EACH_LIMB
    for (int part = 0; part < kParts; ++part) {
      const Half x = half_of(a, part, a_shift);
      const Half y = half_of(b, part, b_shift);
      LEHMER_EACH_LIMB
      for (int i = 0; i < kHalf; ++i) {
        LEHMER_EACH_LIMB
        for (int j = 0; j < kHalf; ++j) parts_[part][i + j].add_product(x.limb[i], y.limb[j]);
      }
    }
  }

  /// Adds a^2 2^shift, for a shift of 0 or 1, with each product of two different limbs taken once.
  LEHMER_LIMB_CODE void add_square(const Tile<K>& a, int shift) {
    LEHMER_EACH_LIMB
    for (int part = 0; part < kParts; ++part) {
      const Half x = half_of(a, part, 0);
      LEHMER_EACH_LIMB
      for (int i = 0; i < kHalf; ++i) {
        LEHMER_EACH_LIMB
        for (int j = i; j < kHalf; ++j) {
          parts_[part][i + j].add_product(x.limb[i] << shift, x.limb[j] * (i == j ? 1 : 2));
        }
      }
    }
  }

  LEHMER_LIMB_CODE void add_tile(const Tile<K>& a) {
    LEHMER_EACH_LIMB
    for (int k = 0; k < kHalf; ++k) {
      parts_[kLow][k].add_product(a.limb[k], 1);
      parts_[kBoth][k].add_product(a.limb[k] + a.limb[k + kHalf], 1);
    }
  }

  LEHMER_LIMB_CODE void add_limb(std::int32_t limb) {
    parts_[kLow][0].add_product(limb, 1);
    parts_[kBoth][0].add_product(limb, 1);
  }

  /// Cuts the sum into two tiles, whose top limbs have t and `next_t` bits, and returns the carry past them.
  LEHMER_LIMB_CODE std::int64_t cut(Tile<K>& low, Tile<K>& high, int w, int t, int next_t) const {
    std::int64_t rest = carry_columns(low, w, [&](int k) { return column(k); });
    low.limb[K - 1] = low_bits(rest, t);
    LEHMER_EACH_LIMB
    for (int k = 0; k < K - 1; ++k) {
      const std::int32_t below = low_bits(rest, w) >> t;
      rest = (rest >> w) + column(K + k);
      high.limb[k] = below + (low_bits(rest, t) << (w - t));
    }
    return end_tile(high, rest >> t, next_t);
  }

  /// The sum times `factor`, modulo the span of a tile. Settled.
  [[nodiscard]] LEHMER_LIMB_CODE Tile<K> low_product(const Tile<K>& factor, int w, int t) const {
    Tile<K> low{};
    end_tile(low, carry_columns(low, w, [&](int k) { return column(k); }), t);
    Tile<K> product{};
    const auto product_column = [&](int k) {
      Column sum;
      LEHMER_EACH_LIMB
      for (int i = 0; i <= k; ++i) sum.add_product(low.limb[i], factor.limb[k - i]);
      return static_cast<std::int64_t>(sum.value());
    };
    end_tile(product, carry_columns(product, w, product_column), t);
    settle(product, w);
    return product;
  }

 private:
  static_assert(K % 2 == 0);
  static constexpr int kHalf = K / 2;
  static constexpr int kLow = 0;
  static constexpr int kHigh = 1;
  static constexpr int kBoth = 2;
  static constexpr int kParts = 3;

  struct Half {
    std::int32_t limb[kHalf];
  };

  LEHMER_LIMB_CODE static Half half_of(const Tile<K>& a, int part, int shift) {
    Half half{};
    LEHMER_EACH_LIMB
    for (int k = 0; k < kHalf; ++k) {
      half.limb[k] = (part == kHigh ? 0 : a.limb[k] << shift) + (part == kLow ? 0 : a.limb[k + kHalf] << shift);
    }
    return half;
  }

  [[nodiscard]] LEHMER_LIMB_CODE std::uint64_t at(int part, int k) const {
    return k >= 0 && k < K - 1 ? parts_[part][k].value() : 0;
  }

  [[nodiscard]] LEHMER_LIMB_CODE std::int64_t column(int k) const {
    const int middle = k - kHalf;
    return static_cast<std::int64_t>(at(kLow, k) + at(kHigh, k - K) + at(kBoth, middle) - at(kLow, middle) -
                                     at(kHigh, middle));
  }

  Column parts_[kParts][K - 1];
};

}  // namespace lehmer::curve
