#include "common/kernel.hpp"
#include "ecm/climb.hpp"

namespace lehmer::gpu {
namespace {

template <std::size_t Index = 0>
Kernel<ClimbParams> find_kernel(const curve::Shape& shape) {
  constexpr int kLimbs = kTileSizes[Index];
  if constexpr (Index + 1 < kTileSizes.size()) {
    if (shape.limbs != kLimbs) return find_kernel<Index + 1>(shape);
  }
  return shape.mersenne ? kernel_of<Climb<kLimbs, true>>() : kernel_of<Climb<kLimbs, false>>();
}

}  // namespace

Kernel<ClimbParams> climb_kernel(const curve::Shape& shape) { return find_kernel(shape); }

}  // namespace lehmer::gpu
