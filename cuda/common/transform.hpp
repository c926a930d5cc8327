// What tells the two GPU engines apart: how they convolve, and the form in which a residue rests between operations.
#pragma once

#include <cstddef>
#include <string_view>

#include "common/carry.hpp"
#include "common/pointwise.hpp"
#include "common/runtime.hpp"
#include "engine/engine.hpp"

namespace lehmer::gpu {

class Transform : public Opaque {
 public:
  struct Layout {
    std::string_view name;
    WordOrder order;
    std::size_t residue_values;
    std::size_t spectrum_values;
  };

  /// Where convolve() leaves its output, whose form is that of a residue at rest times `scale`.
  struct Product {
    Complex* values;
    double scale;
  };

  [[nodiscard]] virtual Layout layout() const = 0;
  [[nodiscard]] virtual Product get_product(Complex* x) const = 0;
  /// Unless keep_only, a carry() of x with `convolved` must come next.
  virtual void convolve(Complex* x, const Pointwise& pointwise) = 0;
  /// Brings x to rest.
  virtual void carry(Complex* x, const CarryTask& task) = 0;
};

}  // namespace lehmer::gpu
