// The kernel that computes the checksum of a table in device memory, as compute_array_checksum() does on the host.
#pragma once

#include <cstdint>

#include "common/runtime.hpp"
#include "engine/word_hash.hpp"
#include "trial/primitives.hpp"

namespace lehmer::gpu::trial {

struct TableChecksum {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 1;
  struct Params {
    const std::uint32_t* words;
    std::uint32_t word_count;
    std::uint64_t* checksum;  ///< The table's checksum is added to it.
  };
  struct Shared {};

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    simt::await_earlier_kernels();
    const auto stride = static_cast<std::uint32_t>(simt::blocks() * kThreads);
    std::uint64_t sum = 0;
    for (auto index = static_cast<std::uint32_t>(simt::block() * kThreads + simt::thread()); index < params.word_count;
         index += stride) {
      sum += hash_word(index, params.words[index]);
    }
    add_to(params.checksum, sum);
  }
};

Kernel<TableChecksum::Params> get_table_checksum_kernel();

}  // namespace lehmer::gpu::trial
