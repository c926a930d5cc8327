// The number type of the transforms. Every rounding is written out, so host and card agree on the operations.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "common/simt.hpp"

namespace lehmer::gpu {

struct alignas(16) Complex {
  double re;
  double im;
};

LEHMER_SHARED_CODE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
LEHMER_SHARED_CODE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
LEHMER_SHARED_CODE Complex operator-(Complex a) { return {-a.re, -a.im}; }
LEHMER_SHARED_CODE Complex operator*(double s, Complex a) { return {s * a.re, s * a.im}; }
LEHMER_SHARED_CODE Complex operator*(Complex a, Complex b) {
  return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

LEHMER_SHARED_CODE Complex conj(Complex a) { return {a.re, -a.im}; }
/// By the sign bit, which takes one instruction where a choice between two doubles takes three.
LEHMER_SHARED_CODE Complex conj_if(bool yes, Complex a) {
  return {a.re, std::bit_cast<double>(std::bit_cast<std::uint64_t>(a.im) ^ (yes ? std::uint64_t{1} << 63 : 0))};
}
LEHMER_SHARED_CODE Complex times_i(Complex a) { return {-a.im, a.re}; }

/// s * a + b.
LEHMER_SHARED_CODE Complex scale_add(double s, Complex a, Complex b) {
  return {fma(s, a.re, b.re), fma(s, a.im, b.im)};
}

/// a * b + c.
LEHMER_SHARED_CODE Complex multiply_add(Complex a, Complex b, Complex c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

LEHMER_SHARED_CODE Complex squared(Complex a) { return {fma(a.re, a.re, -a.im * a.im), 2 * a.re * a.im}; }

/// a * a + c.
LEHMER_SHARED_CODE Complex square_add(Complex a, Complex c) {
  return {fma(a.re, a.re, fma(-a.im, a.im, c.re)), fma(2 * a.re, a.im, c.im)};
}

}  // namespace lehmer::gpu
