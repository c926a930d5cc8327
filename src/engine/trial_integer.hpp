// Trial factoring's arithmetic in 32-bit integers, for the CPU and for the card: all of it is constexpr, which lets a
// kernel call it.
//
// The power is Montgomery's, with R = 2^96. A squaring takes 2^-f to 2^-(2f + 96), and a doubling then takes 1 off, so
// a chain can be planned backwards from 2^-p to a small power of two. Nothing is converted, and nothing is divided.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

namespace lehmer::trial {

__extension__ using Uint128 = unsigned __int128;

/// A number modulo 2^96, least word first.
struct Words {
  std::uint32_t w0 = 0;
  std::uint32_t w1 = 0;
  std::uint32_t w2 = 0;

  static constexpr Words of(Uint128 value) {
    return {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32),
            static_cast<std::uint32_t>(value >> 64)};
  }
  [[nodiscard]] constexpr Uint128 value() const { return Uint128{w2} << 64 | (std::uint64_t{w1} << 32 | w0); }
};

constexpr std::uint32_t low_word(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
constexpr std::uint32_t high_word(std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); }
constexpr std::uint64_t join(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }

/// x * y + z, modulo 2^64. Left to itself, nvcc widens the factors first and wastes an instruction.
constexpr std::uint64_t product(std::uint32_t x, std::uint32_t y, std::uint64_t z) {
#ifdef __CUDA_ARCH__
  if (!std::is_constant_evaluated()) {
    std::uint32_t low = low_word(z);
    std::uint32_t high = high_word(z);
    asm("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1;" : "+r"(low), "+r"(high) : "r"(x), "r"(y));
    return join(high, low);
  }
#endif
  return std::uint64_t{x} * y + z;
}

constexpr std::uint64_t product(std::uint32_t x, std::uint32_t y) {
#ifdef __CUDA_ARCH__
  if (!std::is_constant_evaluated()) {
    std::uint64_t whole = 0;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(whole) : "r"(x), "r"(y));
    return whole;
  }
#endif
  return std::uint64_t{x} * y;
}

template <int Count>
using Limbs = std::array<std::uint32_t, Count>;

/// x + a b + 2^64 c d, modulo 2^128: two instructions on a card.
constexpr Limbs<4> add_products(Limbs<4> x, std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d) {
#ifdef __CUDA_ARCH__
  if (!std::is_constant_evaluated()) {
    asm("mad.lo.cc.u32 %0, %4, %5, %0; madc.hi.cc.u32 %1, %4, %5, %1;"
        "madc.lo.cc.u32 %2, %6, %7, %2; madc.hi.u32 %3, %6, %7, %3;"
        : "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3])
        : "r"(a), "r"(b), "r"(c), "r"(d));
    return x;
  }
#endif
  const std::uint64_t low = join(x[1], x[0]) + product(a, b);
  const std::uint64_t high = join(x[3], x[2]) + product(c, d) + (low < product(a, b) ? 1 : 0);
  return {low_word(low), high_word(low), low_word(high), high_word(high)};
}

/// Without the last carry. A chain of carries is one statement, so that the compiler can put nothing inside it.
template <int Count>
constexpr Limbs<Count> sum(Limbs<Count> x, const Limbs<Count>& y) {
#ifdef __CUDA_ARCH__
  if (!std::is_constant_evaluated()) {
    if constexpr (Count == 3) {
      asm("add.cc.u32 %0, %0, %3; addc.cc.u32 %1, %1, %4; addc.u32 %2, %2, %5;"
          : "+r"(x[0]), "+r"(x[1]), "+r"(x[2])
          : "r"(y[0]), "r"(y[1]), "r"(y[2]));
    } else {
      static_assert(Count == 5);
      asm("add.cc.u32 %0, %0, %5; addc.cc.u32 %1, %1, %6; addc.cc.u32 %2, %2, %7; addc.cc.u32 %3, %3, %8;"
          "addc.u32 %4, %4, %9;"
          : "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3]), "+r"(x[4])
          : "r"(y[0]), "r"(y[1]), "r"(y[2]), "r"(y[3]), "r"(y[4]));
    }
    return x;
  }
#endif
  std::uint64_t column = 0;
  for (int i = 0; i < Count; ++i) x[i] = low_word(column = std::uint64_t{high_word(column)} + x[i] + y[i]);
  return x;
}

/// -1/x modulo 2^32, for odd x. Each of Newton's steps doubles the 5 good bits of the first guess.
constexpr std::uint32_t negative_inverse(std::uint32_t x) {
  std::uint32_t y = 0 - (3 * x ^ 2);
  for (int step = 0; step < 3; ++step) y *= x * y + 2;
  return y;
}

/// A chain of squarings, some followed by a doubling.
struct Chain {
  int start = 0;  ///< It begins with 2^start.
  /// From the top bit down, whether each squaring doubles. A last 1 marks the end.
  std::uint32_t doublings = kEnd;

  static constexpr std::uint32_t kEnd = 1U << 31;
  constexpr void prepend(bool doubles) { doublings = doublings >> 1 | (doubles ? kEnd : 0); }
};

/// 2^-p modulo an odd q < 2^95.
class IntegerPower {
 public:
  struct Plan {
    Chain chain;
    Words first;
    /// Below 2^91, x <= 3q gives x^2 / R + q < 3q / 2, so that nothing need be subtracted on the way.
    bool reduces = false;
  };

  static constexpr Plan plan(std::uint32_t p, int level) {
    Chain chain;
    std::int64_t f = p;
    for (; f > 0; f = (f - 95) >> 1) chain.prepend(f % 2 != 0);
    chain.start = static_cast<int>(-f);  // At most 47, so the first square is below R whatever q is.
    return {chain, Words::of(Uint128{1} << chain.start), level >= 91};
  }

  constexpr IntegerPower() = default;
  constexpr IntegerPower(const Plan& plan, Words q)
      : q_(q), inverse_(negative_inverse(q.w0)), x_(plan.first), reduces_(plan.reduces) {}

  template <int Factor>
  constexpr void square() {
    // x^2 = low + R * high. Since x < 2^95, its upper words can be doubled before they are multiplied.
    const std::uint64_t doubled = join(x_.w2, x_.w1) << 1;
    const std::uint64_t x00 = product(x_.w0, x_.w0);
    const std::uint64_t x01 = product(x_.w0, low_word(doubled));
    const std::uint64_t x11 = product(x_.w1, x_.w1);
    const std::uint64_t x12 = product(x_.w1, 2 * x_.w2);
    const Limbs<4> even = add_products({low_word(x11), high_word(x11), 0, 0}, x_.w0, high_word(doubled), x_.w2, x_.w2);
    const Limbs<5> upper = sum<5>({high_word(x00), even[0], even[1], even[2], even[3]},
                                  {low_word(x01), high_word(x01), low_word(x12), high_word(x12), 0});

    // Multiples of q clear the words of `low`, one by one.
    Limbs<3> t{low_word(x00), upper[0], upper[1]};
    for (int word = 0; word < 3; ++word) {
      const std::uint32_t m = t[0] * inverse_;
      const Limbs<4> outer = add_products({t[0], t[1], t[2], 0}, m, q_.w0, m, q_.w2);
      const std::uint64_t inner = product(m, q_.w1);
      t = sum<3>({outer[1], outer[2], outer[3]}, {low_word(inner), high_word(inner), 0});
    }
    t = sum<3>(t, {upper[2], upper[3], upper[4]});
    x_ = {t[0], t[1], t[2]};
    if (reduces_) subtract_if_past();
    if constexpr (Factor == 2) {
      x_ = Words::of(x_.value() << 1);
      if (reduces_) subtract_if_past();
    }
  }

  /// The low word of the result.
  constexpr std::uint32_t finish() {
    subtract_if_past();
    subtract_if_past();
    return x_.w0;
  }

 private:
  /// For x within 2^95 of q.
  constexpr void subtract_if_past() {
    if (const Words less = Words::of(x_.value() - q_.value()); less.w2 >> 31 == 0) x_ = less;
  }

  Words q_;
  std::uint32_t inverse_ = 0;
  Words x_;
  bool reduces_ = false;
};

/// Takes several powers along a chain side by side.
template <class Power, int Count>
constexpr void follow(const Chain& chain, Power (&powers)[Count]) {
  for (std::uint32_t left = chain.doublings;; left <<= 1) {
    for (; left < Chain::kEnd; left <<= 1) {
      for (Power& power : powers) power.template square<1>();
    }
    if (left == Chain::kEnd) return;
    for (Power& power : powers) power.template square<2>();
  }
}

}  // namespace lehmer::trial
