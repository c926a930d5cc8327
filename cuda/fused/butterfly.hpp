// Small discrete Fourier transforms in registers, for any radix, unrolled at compile time.
//
// With w = exp(-2 pi i / R), dft<R, +1> gives v[m] = sum of v[k] w^(k m), and dft<R, -1> undoes that but for a factor
// R.
#pragma once

#include <numbers>
#include <type_traits>
#include <utility>

#include "common/complex.hpp"

namespace lehmer::gpu::fused {

/// Calls body(0) to body(Count - 1), each index as a type that converts to a constant.
template <int Count, class Body>
LEHMER_DEVICE void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// cos(2 pi k / n), by its series in extended precision.
constexpr long double cosine(int k, int n) {
  k = (k % n + n) % n;
  if (2 * k > n) return cosine(n - k, n);
  if (4 * k > n) return -cosine(n - 2 * k, 2 * n);
  if (4 * k == n) return 0;
  const long double angle = 2 * std::numbers::pi_v<long double> * k / n;
  long double sum = 1;
  for (int term = 30; term > 0; term -= 2) sum = 1 - sum * angle * angle / (term * (term - 1));
  return sum;
}

/// w^K = cos + i sin = cos (1 + i tan), for w = exp(-2 pi i / N).
template <int K, int N>
struct Root {
  static constexpr double kCos = static_cast<double>(cosine(K, N));
  static constexpr double kSin = static_cast<double>(cosine(4 * K + N, 4 * N));
  static constexpr double kTan = kCos == 0 ? 0 : static_cast<double>(cosine(4 * K + N, 4 * N) / cosine(K, N));
};

template <int K, int L, int N>
inline constexpr double kSineRatio = static_cast<double>(cosine(4 * K + N, 4 * N) / cosine(4 * L + N, 4 * N));

/// a * w^K.
template <int K, int N>
LEHMER_DEVICE Complex rotate(Complex a) {
  using W = Root<K, N>;
  if constexpr (W::kSin == 0) {
    return W::kCos > 0 ? a : -a;
  } else if constexpr (W::kCos == 0) {
    return W::kSin > 0 ? times_i(a) : -times_i(a);
  } else {
    return a * Complex{W::kCos, W::kSin};
  }
}

/// (a + b w^K, a - b w^K) in six fused operations: the larger part of the root rides on the last four.
template <int K, int N>
LEHMER_DEVICE void rotate_and_fold(Complex a, Complex b, Complex& sum, Complex& difference) {
  using W = Root<K, N>;
  if constexpr (4 * K % N == 0) {
    sum = a + rotate<K, N>(b);
    difference = a - rotate<K, N>(b);
  } else if constexpr (W::kTan * W::kTan > 1) {
    rotate_and_fold<4 * K + N, 4 * N>(a, times_i(b), sum, difference);
  } else {
    const Complex tilted = scale_add(W::kTan, times_i(b), b);
    sum = scale_add(W::kCos, tilted, a);
    difference = scale_add(-W::kCos, tilted, a);
  }
}

constexpr int least_factor(int n) {
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

/// The largest power of its least factor that divides n.
constexpr int least_prime_power(int n) {
  const int prime = least_factor(n);
  int power = prime;
  while (n % (power * prime) == 0) power *= prime;
  return power;
}

/// Transforms v[0], v[Stride], ... in place, in natural order. If Folded, R is a power of two and the first round
/// is done: the values k and k + R / 2 are already their sum and their difference.
template <int R, int Sign, int Stride = 1, bool Folded = false>
LEHMER_DEVICE void dft(Complex* v);

/// An odd prime: outputs m and R - m share a cosine sum and a sine sum.
template <int R, int Sign, int Stride>
LEHMER_DEVICE void prime_dft(Complex* v) {
  constexpr int kHalf = R / 2;
  const Complex first = v[0];
  Complex sums[kHalf];
  Complex differences[kHalf];
  unrolled<kHalf>([&](auto k) {
    sums[k] = v[(k + 1) * Stride] + v[(R - 1 - k) * Stride];
    differences[k] = v[(k + 1) * Stride] - v[(R - 1 - k) * Stride];
    v[0] = v[0] + sums[k];
  });
  unrolled<kHalf>([&](auto m) {
    // The sines are taken relative to the first, which then rides on the last addition.
    constexpr int kM = decltype(m)::value + 1;
    constexpr double kScale = Root<Sign * kM, R>::kSin;
    Complex even = first;
    Complex odd = differences[0];
    unrolled<kHalf>([&](auto k) {
      constexpr int kK = decltype(k)::value + 1;
      even = scale_add(Root<kK * kM, R>::kCos, sums[k], even);
      if constexpr (kK > 1) odd = scale_add(kSineRatio<kK * kM, kM, R>, differences[k], odd);
    });
    v[kM * Stride] = scale_add(kScale, times_i(odd), even);
    v[(R - kM) * Stride] = scale_add(-kScale, times_i(odd), even);
  });
}

/// R = A * B with no common factor (Good and Thomas): two rounds of transforms and no twiddles.
template <int A, int B, int Sign, int Stride>
LEHMER_DEVICE void coprime_dft(Complex* v) {
  Complex grid[A * B];
  unrolled<A * B>([&](auto i) { grid[i] = v[(i / B * B + i % B * A) % (A * B) * Stride]; });
  unrolled<A>([&](auto a) { dft<B, Sign>(grid + a * B); });
  unrolled<B>([&](auto b) { dft<A, Sign, B>(grid + b); });
  unrolled<A * B>([&](auto m) { v[m * Stride] = grid[m % A * B + m % B]; });
}

/// R = A * B, decimated in time (Cooley and Tukey).
template <int A, int B, int Sign, int Stride, bool Folded>
LEHMER_DEVICE void twiddled_dft(Complex* v) {
  unrolled<A>([&](auto a) { dft<B, Sign, A * Stride, Folded>(v + a * Stride); });
  Complex out[A * B];
  unrolled<B>([&](auto b) {
    constexpr int kB = decltype(b)::value;
    if constexpr (A == 2) {
      rotate_and_fold<Sign * kB, A * B>(v[2 * kB * Stride], v[(2 * kB + 1) * Stride], out[kB], out[kB + B]);
    } else {
      unrolled<A>(
          [&](auto a) { out[kB + a * B] = rotate<Sign * kB* decltype(a)::value, A * B>(v[(kB * A + a) * Stride]); });
      dft<A, Sign, B>(out + kB);
    }
  });
  unrolled<A * B>([&](auto m) { v[m * Stride] = out[m]; });
}

template <int R, int Sign, int Stride, bool Folded>
LEHMER_DEVICE void dft(Complex* v) {
  if constexpr (R > (Folded ? 2 : 1)) {
    constexpr int kA = least_factor(R);
    constexpr int kPower = least_prime_power(R);
    if constexpr (kA == R && R > 2) {
      prime_dft<R, Sign, Stride>(v);
    } else if constexpr (kPower < R) {
      coprime_dft<kPower, R / kPower, Sign, Stride>(v);
    } else {
      twiddled_dft<kA, R / kA, Sign, Stride, Folded>(v);
    }
  }
}

/// Digits are signed, from -floor(R / 2) up, so that twiddles come in conjugate pairs. Register k holds digit k mod R.
/// In memory the digits ascend. This is the place of register k's.
LEHMER_SHARED_CODE constexpr int stored_digit(int k, int radix) { return (k + radix / 2) % radix; }

/// Multiplies digit d by rho^(Sign d), where power(d) = rho^d, and calls done(k) for each register that it has changed.
/// Each digit has Batch values, side by side.
template <int R, int Sign, int Batch, class Power, class Done>
LEHMER_DEVICE void twist(Complex* v, Power power, Done done) {
  LEHMER_UNROLL
  for (int d = 1; d <= R / 2; ++d) {
    const Complex twiddle = conj_if(Sign < 0, power(d));
    LEHMER_UNROLL
    for (int b = 0; b < Batch; ++b) {
      if (2 * d < R) v[d * Batch + b] = v[d * Batch + b] * twiddle;
      v[(R - d) * Batch + b] = v[(R - d) * Batch + b] * conj(twiddle);
    }
    if (2 * d < R) done(d);
    done(R - d);
  }
}

/// twist, and then the first round of a transform, in ten operations a pair instead of twelve: the second product rides
/// on the sum, and the difference follows from that.
template <int R, int Batch, class Power>
LEHMER_DEVICE void twist_and_fold(Complex* v, Power power) {
  const auto fold = [&](int d) {
    LEHMER_UNROLL
    for (int i = d * Batch; i < (d + 1) * Batch; ++i) {
      const Complex first = d == 0 ? v[i] : v[i] * power(d);
      Complex& second = v[i + R / 2 * Batch];
      v[i] = multiply_add(second, conj(power(R / 2 - d)), first);
      second = scale_add(2, first, -v[i]);
    }
  };
  LEHMER_UNROLL
  for (int d = 0; d <= R / 4; ++d) {
    fold(d);
    if (d != 0 && 4 * d != R) fold(R / 2 - d);  // It has the same two twiddles.
  }
}

/// Evaluates the polynomial whose coefficients are the digits at rho w^m, for each m.
template <int R, int Batch = 1, class Power>
LEHMER_DEVICE void evaluate(Complex* v, Power power) {
  constexpr bool kFolds = least_factor(R) == 2 && least_prime_power(R) == R;
  if constexpr (kFolds) {
    twist_and_fold<R, Batch>(v, power);
  } else {
    twist<R, +1, Batch>(v, power, [](int /*k*/) {});
  }
  unrolled<Batch>([&](auto b) { dft<R, +1, Batch, kFolds>(v + b); });
}

/// Undoes evaluate, but for a factor R. Calls done(k) as soon as digit k is ready, so that its registers can be freed.
template <int R, int Batch = 1, class Power, class Done>
LEHMER_DEVICE void interpolate(Complex* v, Power power, Done done) {
  unrolled<Batch>([&](auto b) { dft<R, -1, Batch>(v + b); });
  done(0);
  twist<R, -1, Batch>(v, power, done);
}

template <int R, int Batch = 1, class Power>
LEHMER_DEVICE void interpolate(Complex* v, Power power) {
  interpolate<R, Batch>(v, power, [](int /*k*/) {});
}

}  // namespace lehmer::gpu::fused
