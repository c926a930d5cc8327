#include "common/kernel.hpp"
#include "common/shared_kernels.hpp"

namespace lehmer::gpu {

SharedKernels shared_kernels() {
  return {kernel_of<Unpack>(), kernel_of<Pack>(), kernel_of<Accumulate>(), kernel_of<WriteScript>(),
          kernel_of<CollectChecksums>()};
}

int compiled_capability(int compute_capability) {
#ifdef __CUDACC__
  int newest = 0;
  for (const int architecture : {__CUDA_ARCH_LIST__}) {
    if (architecture / 10 <= compute_capability) newest = architecture / 10;
  }
  return newest;
#else
  return compute_capability;
#endif
}

}  // namespace lehmer::gpu
