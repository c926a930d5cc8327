// cuFFT's complex transforms of one length. The library is loaded on first use, so the other engines run without it.
#pragma once

#include <cstdint>

#include "common/complex.hpp"
#include "common/runtime.hpp"

namespace lehmer::gpu::cufft {

class Fft {
 public:
  Fft(Queue& queue, std::uint32_t points);

  /// `to` may be `from`, which is otherwise left as it is.
  void forward(Complex* from, Complex* to);
  /// The way back, times `points`.
  void inverse(Complex* from, Complex* to);

 private:
  Handle plan_;
};

}  // namespace lehmer::gpu::cufft
