// The product of two spectra, point by point.
//
// Both engines transform pairs of words as complex values. With the even words A and the odd words B evaluated at y, a
// value is Z = A + iB, and its conjugated mirror is Z' = A - iB. The product of A + xB and C + xD, with x^2 = y, has
//     Z = Z1 Z2 - (1 + y) / 4 * (Z1 - Z1') (Z2 - Z2'),
// and likewise Z'.
#pragma once

#include <cstddef>

#include "common/complex.hpp"

namespace lehmer::gpu {

/// What to do with the spectrum X of a residue.
struct Pointwise {
  Complex* keep = nullptr;              ///< If set, X is written here first.
  bool keep_only = false;               ///< Do no more, and leave the residue as it is.
  const Complex* factor = nullptr;      ///< X = X * factor, or X^2 if null.
  const Complex* subtrahend = nullptr;  ///< If set, it is taken off the factor.

  [[nodiscard]] LEHMER_DEVICE Complex factor_at(std::size_t i) const {
    const auto read = [i](const Complex* spectrum) {
      Complex value{};
      simt::read_once(value.re, value.im, spectrum + i);
      return value;
    };
    return subtrahend == nullptr ? read(factor) : read(factor) - read(subtrahend);
  }
};

/// `coupling` is -(1 + y) / 4.
LEHMER_DEVICE void square_pair(Complex& z, Complex& mirror, Complex coupling) {
  const Complex cross = squared(z - mirror) * coupling;
  z = square_add(z, cross);
  mirror = square_add(mirror, cross);
}

LEHMER_DEVICE void multiply_pair(Complex& z, Complex& mirror, Complex factor, Complex its_mirror, Complex coupling) {
  const Complex cross = (z - mirror) * (factor - its_mirror) * coupling;
  z = multiply_add(z, factor, cross);
  mirror = multiply_add(mirror, its_mirror, cross);
}

}  // namespace lehmer::gpu
