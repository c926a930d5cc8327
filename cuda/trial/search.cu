#include "common/kernel.hpp"
#include "trial/fp64_probe.hpp"
#include "trial/search.hpp"
#include "trial/table_checksum.hpp"

namespace lehmer::gpu::trial {

Kernel<SearchParams> search_kernel(lehmer::trial::Arithmetic arithmetic) {
  using enum lehmer::trial::Arithmetic;
  if (arithmetic == kNarrow) return kernel_of<Search<NarrowPower>>();
  if (arithmetic == kWide) return kernel_of<Search<WidePower>>();
  return kernel_of<Search<IntegerPower>>();
}

Kernel<TableChecksum::Params> get_table_checksum_kernel() { return kernel_of<TableChecksum>(); }

Kernel<Fp64Probe::Params> get_fp64_probe_kernel() { return kernel_of<Fp64Probe>(); }

}  // namespace lehmer::gpu::trial
