#include "cufft/fft.hpp"

#include <cufft.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/engine.hpp"

namespace lehmer::gpu::cufft {
namespace {

/// The loader's own search comes first; then the Toolkit that this was built with, which is often not on its path.
void* open_library() {
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  for (const std::string& path : {name, LEHMER_CUDA_LIBRARY_DIR "/" + name}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw DeviceError(fmt::format("the cufft engine needs {} of the CUDA Toolkit, which could not be loaded", name));
}

void* find(const char* name) {
  static void* const library = open_library();
  void* function = dlsym(library, name);
  if (function == nullptr) throw DeviceError(fmt::format("the cuFFT library lacks {}", name));
  return function;
}

void check(cufftResult status, const char* name) {
  if (status == CUFFT_ALLOC_FAILED) throw OutOfMemory("too little GPU memory for cuFFT");
  if (status != CUFFT_SUCCESS)
    throw DeviceError(fmt::format("{} failed with error {}", name, static_cast<int>(status)));
}

#define LEHMER_CUFFT(name) reinterpret_cast<decltype(&(name))>(find(#name))
#define LEHMER_CALL(name, ...) check(LEHMER_CUFFT(name)(__VA_ARGS__), #name)

class Plan : Opaque {
 public:
  Plan() { LEHMER_CALL(cufftCreate, &handle_); }
  ~Plan() override { destroy_(handle_); }

  /// The work area is ours, so that a lack of memory is reported as it is elsewhere.
  void make(const Queue& queue, std::uint32_t points) {
    std::size_t bytes = 0;
    LEHMER_CALL(cufftSetAutoAllocation, handle_, 0);
    LEHMER_CALL(cufftMakePlan1d, handle_, static_cast<int>(points), CUFFT_Z2Z, 1, &bytes);
    LEHMER_CALL(cufftSetStream, handle_, static_cast<cudaStream_t>(queue.native()));
    LEHMER_CALL(cufftSetWorkArea, handle_, work_.emplace(std::max<std::size_t>(bytes, 1)).data());
  }

  void run(Complex* from, Complex* to, int direction) const {
    LEHMER_CALL(cufftExecZ2Z, handle_, reinterpret_cast<cufftDoubleComplex*>(from),
                reinterpret_cast<cufftDoubleComplex*>(to), direction);
  }

 private:
  decltype(&cufftDestroy) destroy_ = LEHMER_CUFFT(cufftDestroy);
  cufftHandle handle_ = 0;
  std::optional<Buffer<std::byte>> work_;
};

Plan& plan_of(const Handle& handle) { return *static_cast<Plan*>(handle.get()); }

}  // namespace

Fft::Fft(Queue& queue, std::uint32_t points) : plan_(new Plan, [](void* plan) { delete static_cast<Plan*>(plan); }) {
  plan_of(plan_).make(queue, points);
}

void Fft::forward(Complex* from, Complex* to) { plan_of(plan_).run(from, to, CUFFT_FORWARD); }
void Fft::inverse(Complex* from, Complex* to) { plan_of(plan_).run(from, to, CUFFT_INVERSE); }

}  // namespace lehmer::gpu::cufft
