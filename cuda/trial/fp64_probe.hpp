// Measures a GPU's FP64 throughput. Neither the compute capability nor the name tells it: an H800 or an H20 is an H100
// with most of it disabled, and a MIG instance has another name again.
//
// One block runs independent chains of fused multiply-adds, and counts its multiprocessor's clock cycles. So the result
// depends on neither the clock frequency nor the launch latency.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>

#include "common/runtime.hpp"

namespace lehmer::gpu::trial {

struct Fp64Probe {
  static constexpr int kThreads = 512;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr int kChainCount = 4;
  static constexpr int kChainLength = 128;
  static constexpr int kFmaCount = kThreads * kChainCount * kChainLength;
  /// The first sample includes cache misses, and another process may preempt any.
  static constexpr int kSampleCount = 4;
  struct Shared {};

  struct Output {
    std::uint64_t cycle_counts[kSampleCount];
    double sums[kThreads];  ///< Stored only so that the compiler keeps the chains.
  };
  struct Params {
    double multiplier;
    Output* output;
  };

  /// The emulator counts nanoseconds.
  LEHMER_DEVICE static std::uint64_t read_cycle_counter() {
#ifdef __CUDACC__
    std::uint64_t cycles = 0;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles) : : "memory");
    return cycles;
#else
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
  }

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    simt::await_earlier_kernels();
    double& sum = params.output->sums[simt::thread()];
    sum = 0;
    for (std::uint64_t& cycle_count : params.output->cycle_counts) {
      const std::uint64_t start = read_cycle_counter();
      // The load and the store of `sum` keep the chains between the barriers.
      simt::sync(0, kThreads);
      double chains[kChainCount];
      for (int chain = 0; chain < kChainCount; ++chain) chains[chain] = sum + chain;
      for (int step = 0; step < kChainLength; ++step) {
        for (double& value : chains) value = std::fma(value, params.multiplier, params.multiplier);
      }
      for (const double value : chains) sum += value;
      simt::sync(0, kThreads);
      if (simt::thread() == 0) cycle_count = read_cycle_counter() - start;
    }
  }
};

Kernel<Fp64Probe::Params> get_fp64_probe_kernel();

/// FP64 fused multiply-adds per multiprocessor and clock cycle, on the current device.
[[nodiscard]] double measure_fp64_throughput();

}  // namespace lehmer::gpu::trial
