// Launches the probe once, and takes its fastest sample.
#include "trial/fp64_probe.hpp"

#include <algorithm>

namespace lehmer::gpu::trial {

double measure_fp64_throughput() {
  const Kernel<Fp64Probe::Params> kernel = get_fp64_probe_kernel();
  admit(kernel);
  const Buffer<Fp64Probe::Output> device_output(1);
  Fp64Probe::Output output{};
  Queue queue;
  queue.launch(kernel, 1, {.multiplier = 0.5, .output = device_output.data()});
  queue.copy(&output, device_output.data(), device_output.bytes());
  queue.wait();
  return Fp64Probe::kFmaCount / static_cast<double>(std::ranges::min(output.cycle_counts));
}

}  // namespace lehmer::gpu::trial
