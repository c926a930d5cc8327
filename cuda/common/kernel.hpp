// Turns a kernel's body into something that a Queue can launch.
//
// A body is a type with Params, kThreads, kBlocksPerMultiprocessor (which caps the registers), Shared (the block's
// shared memory) and `static void run(const Params&, Shared&)`. Only kernels' own units include this header.
#pragma once

#include <type_traits>

#include "common/runtime.hpp"
#include "common/simt.hpp"

namespace lehmer::gpu {

#ifdef __CUDACC__

template <class Body>
__global__ void __launch_bounds__(Body::kThreads, Body::kBlocksPerMultiprocessor)
    entry(const __grid_constant__ typename Body::Params params) {
#ifdef __CUDA_ARCH__
  if constexpr (!simt::has_copy_engine(__CUDA_ARCH__ / 10) && requires { requires Body::kUsesCopyEngine; }) {
    __trap();  // No plan for such a card has this kernel.
  } else
#endif
  {
    extern __shared__ __align__(128) std::byte memory[];
    Body::run(params, *reinterpret_cast<typename Body::Shared*>(memory));
  }
}

#else

template <class Body>
void entry(const void* params, void* memory) {
  Body::run(*static_cast<const typename Body::Params*>(params), *static_cast<typename Body::Shared*>(memory));
}

#endif

template <class Body>
Kernel<typename Body::Params> kernel_of() {
  using Shared = typename Body::Shared;
  return {{reinterpret_cast<const void*>(&entry<Body>), Body::kThreads, std::is_empty_v<Shared> ? 0 : sizeof(Shared)}};
}

}  // namespace lehmer::gpu
