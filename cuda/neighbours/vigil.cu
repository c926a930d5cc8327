#include "common/kernel.hpp"
#include "neighbours/vigil.hpp"

namespace lehmer::gpu {

Kernel<Vigil::Params> vigil_kernel() { return kernel_of<Vigil>(); }

}  // namespace lehmer::gpu
