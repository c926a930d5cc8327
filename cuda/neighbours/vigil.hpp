// A kernel that only watches the clock. A card serves its processes in turns of a millisecond or more, so each turn
// that another one has shows as a jump.
#pragma once

#include <chrono>
#include <cstdint>

#include "common/runtime.hpp"

namespace lehmer::gpu {

struct Vigil {
  static constexpr int kThreads = simt::kWarp;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr std::uint64_t kSpanNanoseconds = 10'000'000;
  /// Far above the clock's step, and far below a turn.
  static constexpr std::uint64_t kJumpNanoseconds = 200'000;
  struct Shared {};

  struct Params {
    double* share_missed;
  };

  LEHMER_DEVICE static std::uint64_t nanoseconds() {
#ifdef __CUDACC__
    std::uint64_t time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
#else
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
  }

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    simt::await_earlier_kernels();
    if (simt::thread() != 0) return;
    const std::uint64_t start = nanoseconds();
    std::uint64_t now = start;
    std::uint64_t missed = 0;
    while (now - start < kSpanNanoseconds) {
      const std::uint64_t before = now;
      now = nanoseconds();
      if (now - before > kJumpNanoseconds) missed += now - before;
    }
    *params.share_missed = static_cast<double>(missed) / static_cast<double>(now - start);
  }
};

Kernel<Vigil::Params> vigil_kernel();

}  // namespace lehmer::gpu
