// The cufft engine's transform: cuFFT on pairs of words, a product, and a carry. Any multiple of four words will do.
#pragma once

#include <memory>

#include "gpu.hpp"

namespace lehmer::gpu::cufft {

std::unique_ptr<Engine> make_engine(const Card& card, Exponent p, std::uint32_t length);

}  // namespace lehmer::gpu::cufft
