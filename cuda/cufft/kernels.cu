#include "common/kernel.hpp"
#include "cufft/kernels.hpp"

namespace lehmer::gpu::cufft {

Kernel<Multiply::Params> multiply_kernel() { return kernel_of<Multiply>(); }
Kernel<Carry::Params> carry_kernel() { return kernel_of<CarryKernel<NoChecksum>>(); }
Kernel<Carry::Params> get_checksum_carry_kernel() { return kernel_of<CarryKernel<ThreadChecksum<0>>>(); }

}  // namespace lehmer::gpu::cufft
