// All of a translation unit of passes but the explicit instantiations, which the build generates.
#pragma once

#include "common/kernel.hpp"
#include "fused/column_pass.hpp"
#include "fused/passes.hpp"
#include "fused/row_pass.hpp"
#include "fused/split_pass.hpp"

namespace lehmer::gpu::fused {

template <std::size_t Index>
PassKernels compiled_pass() {
  constexpr Pass kPass = kPasses[Index];
  static_assert(kPass.shape.outer % kChecksumBits != 0, "the length must be coprime to kChecksumBits");
  if constexpr (kPass.role == Role::kColumn) {
    return {kernel_of<ColumnPass<kPass.shape, kPass.form, NoChecksum>>(),
            kernel_of<ColumnPass<kPass.shape, kPass.form, ThreadChecksum<kChecksumBits>>>()};
  } else if constexpr (kPass.role == Role::kRow) {
    return {kernel_of<RowPass<kPass.shape, kPass.form>>()};
  } else {
    return {kernel_of<SplitPass<kPass.shape.outer>>()};
  }
}

}  // namespace lehmer::gpu::fused
