#include "fused/passes.hpp"

#include <algorithm>
#include <utility>

namespace lehmer::gpu::fused {

PassKernels get_kernels(const Pass& pass) {
  static const auto kernels = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{compiled_pass<Index>()...};
  }(std::make_index_sequence<std::size(kPasses)>{});
  return kernels.at(static_cast<std::size_t>(std::ranges::find(kPasses, pass) - std::begin(kPasses)));
}

}  // namespace lehmer::gpu::fused
