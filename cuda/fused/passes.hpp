// The passes that are compiled. A transform length is a column pass times a row pass, times a split if it is long.
//
// The build counts the lines that begin with `{Role::` and distributes them over translation units.
#pragma once

#include <array>
#include <cstddef>

#include "common/runtime.hpp"
#include "fused/shape.hpp"

namespace lehmer::gpu::fused {

enum class Role { kColumn, kRow, kSplit };

struct Pass {
  Role role;
  Shape shape;  ///< For a split, `outer` is the number of parts.
  Form form = Form::kDirect;

  constexpr bool operator==(const Pass&) const = default;
};

// clang-format off
inline constexpr Pass kPasses[] = {
    {Role::kRow, {6, 16, 2}, Form::kRing},
    {Role::kRow, {7, 16, 2}, Form::kRing},
    {Role::kRow, {8, 16, 2}, Form::kRing},
    {Role::kRow, {9, 16, 2}, Form::kRing},
    {Role::kRow, {10, 16, 2}, Form::kRing},
    {Role::kRow, {11, 16, 2}, Form::kRing},
    {Role::kRow, {12, 16, 2}, Form::kRing},
    {Role::kRow, {13, 16, 2}, Form::kRing},
    {Role::kRow, {14, 16, 2}, Form::kRing},
    {Role::kRow, {15, 16, 2}, Form::kRing},
    {Role::kRow, {16, 16, 2}, Form::kRing},
    {Role::kRow, {18, 16, 2}, Form::kRelay},
    {Role::kRow, {20, 16, 2}, Form::kRelay},
    {Role::kRow, {21, 16, 2}, Form::kRelay},
    {Role::kRow, {22, 16, 2}, Form::kRelay},
    {Role::kRow, {24, 16, 2}, Form::kRelay},
    {Role::kRow, {25, 16, 2}, Form::kRelay},
    {Role::kRow, {27, 16, 2}, Form::kRelay},
    {Role::kColumn, {8, 16, 2}, Form::kRing},
    {Role::kColumn, {12, 16, 2}, Form::kRing},
    {Role::kColumn, {14, 16, 2}, Form::kRing},
    {Role::kColumn, {15, 16, 2}, Form::kRing},
    {Role::kColumn, {16, 16, 2}, Form::kRing},
    {Role::kColumn, {20, 16, 2}, Form::kRelay},
    {Role::kColumn, {24, 16, 2}, Form::kRelay},
    {Role::kColumn, {25, 16, 2}, Form::kRelay},
    {Role::kColumn, {27, 16, 2}, Form::kRelay},
    {Role::kColumn, {4, 16, 4}, Form::kRing},
    {Role::kColumn, {6, 16, 4}, Form::kRing},
    {Role::kColumn, {8, 16, 4}, Form::kRing},
    {Role::kColumn, {10, 16, 4}, Form::kRing},
    {Role::kColumn, {12, 16, 4}, Form::kRing},
    {Role::kColumn, {14, 16, 4}, Form::kRing},
    {Role::kColumn, {15, 16, 4}, Form::kRing},
    {Role::kColumn, {16, 16, 4}, Form::kRing},
    {Role::kRow, {8, 16, 2}},
    {Role::kRow, {10, 16, 2}},
    {Role::kRow, {12, 16, 2}},
    {Role::kRow, {13, 16, 2}},
    {Role::kRow, {14, 16, 2}},
    {Role::kRow, {15, 16, 2}},
    {Role::kColumn, {12, 16, 2}},
    {Role::kColumn, {14, 16, 2}},
    {Role::kColumn, {15, 16, 2}},
    {Role::kColumn, {8, 16, 4}},
    {Role::kColumn, {12, 16, 4}},
    {Role::kColumn, {15, 16, 4}},
    {Role::kRow, {4, 8, 2}},
    {Role::kRow, {5, 8, 2}},
    {Role::kRow, {6, 8, 2}},
    {Role::kRow, {7, 8, 2}},
    {Role::kRow, {8, 8, 2}},
    {Role::kRow, {10, 8, 2}},
    {Role::kRow, {12, 8, 2}},
    {Role::kRow, {14, 8, 2}},
    {Role::kRow, {16, 8, 2}},
    {Role::kColumn, {2, 8, 4}},
    {Role::kColumn, {4, 8, 4}},
    {Role::kColumn, {6, 8, 4}},
    {Role::kColumn, {7, 8, 4}},
    {Role::kColumn, {8, 8, 4}},
    {Role::kColumn, {12, 8, 4}},
    {Role::kColumn, {16, 8, 4}},
    {Role::kSplit, {2, 1, 1}},
    {Role::kSplit, {3, 1, 1}},
    {Role::kSplit, {4, 1, 1}},
    {Role::kSplit, {5, 1, 1}},
    {Role::kSplit, {6, 1, 1}},
    {Role::kSplit, {8, 1, 1}},
    {Role::kSplit, {10, 1, 1}},
    {Role::kSplit, {12, 1, 1}},
    {Role::kSplit, {16, 1, 1}},
    {Role::kSplit, {20, 1, 1}},
};
// clang-format on

struct PassKernels {
  KernelEntry plain;
  KernelEntry with_checksum{};  ///< Of a column pass. It has the same block size and shared memory.
};

/// Defined in a generated translation unit.
template <std::size_t Index>
PassKernels compiled_pass();

/// For one of kPasses.
PassKernels get_kernels(const Pass& pass);

}  // namespace lehmer::gpu::fused
