// The kernels that both transform engines use as they are: bits to words and back, sums, the script of a batch, and the
// collection of checksums.
#pragma once

#include <cstdint>

#include "common/carry.hpp"
#include "common/runtime.hpp"

namespace lehmer::gpu {

/// The base of a kernel with one thread an item and no shared memory.
struct Elementwise {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 1;
  struct Shared {};

  LEHMER_DEVICE static std::uint32_t item() {
    simt::await_earlier_kernels();
    return static_cast<std::uint32_t>(simt::block() * kThreads + simt::thread());
  }
};

/// Cuts an integer into balanced words. A word with its top bit set goes negative and lends 1 to the next, which can
/// see that bit for itself, so no carry travels.
struct Unpack : Elementwise {
  struct Params {
    WordCut cut;
    WordOrder order;
    const std::uint32_t* bits;  ///< Low first, with 32 to spare.
    std::int32_t* words;
    ChecksumWeights checksum_weights;
    ChecksumSlot* checksum_slot;
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    ThreadChecksum<0> checksum(params.checksum_weights);
    if (const std::uint32_t word = item(); word < params.cut.length) unpack_word(params, word, checksum);
    checksum.report(params.checksum_slot);
  }

  LEHMER_DEVICE static void unpack_word(const Params& params, std::uint32_t word, ThreadChecksum<0>& checksum) {
    const auto from = [&](std::uint32_t bit) {
      return static_cast<std::int32_t>((std::uint64_t{params.bits[bit / 32 + 1]} << 32 | params.bits[bit / 32]) >>
                                       bit % 32);
    };
    const std::uint32_t first = params.cut.first_bit(word);
    const std::int32_t lent = from((word == 0 ? params.cut.p : first) - 1) & 1;
    const std::int32_t value = simt::low_signed(from(first), params.cut.first_bit(word + 1) - first) + lent;
    params.words[params.order.place(word)] = value;
    checksum.add_transferred_word(value, params.cut.compute_phase(word), first);
  }
};

/// Sums the words that start in each 64 bits into a limb and a signed spill, which the host adds to the next limb.
struct Pack : Elementwise {
  struct Params {
    WordCut cut;
    WordOrder order;
    const std::int32_t* words;
    std::uint32_t limb_count;
    std::uint64_t* limbs;
    std::int32_t* spills;
    ChecksumWeights checksum_weights;
    ChecksumSlot* checksum_slot;
    ChecksumSlot* transferred_slot;  ///< Gets the same sums, and goes to the host with the limbs.
    std::uint64_t
        serial_number;  ///< Is added to the integer there, so that an earlier export cannot pass for this one.
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    ThreadChecksum<0> checksum(params.checksum_weights);
    const std::uint32_t limb = item();
    if (limb < params.limb_count) pack_limb(params, limb, checksum);
    if (limb == 0) simt::atomic_add(&params.transferred_slot->stripes[0].carries, params.serial_number);
    checksum.report(params.checksum_slot);
    checksum.report(params.transferred_slot);
  }

  LEHMER_DEVICE static void pack_limb(const Params& params, std::uint32_t limb, ThreadChecksum<0>& checksum) {
    __extension__ using Wide = __int128;
    Wide sum = 0;
    for (std::uint32_t word = limb == 0 ? 0 : params.cut.word_of(64 * limb - 1) + 1; word < params.cut.length; ++word) {
      const std::uint32_t offset = params.cut.first_bit(word) - 64 * limb;
      if (offset >= 64) break;
      const std::int32_t value = params.words[params.order.place(word)];
      sum += Wide{value} << offset;
      checksum.add_transferred_word(value, params.cut.compute_phase(word), 64 * limb + offset);
    }
    params.limbs[limb] = static_cast<std::uint64_t>(sum);
    params.spills[limb] = static_cast<std::int32_t>(sum >> 64);
  }
};

/// x += scale * y. Residues rest in a form that is linear in their words.
struct Accumulate : Elementwise {
  struct Params {
    Complex* x;
    const Complex* y;
    double scale;
    std::size_t count;
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    const std::uint32_t i = item();
    if (i < params.count) params.x[i] = scale_add(params.scale, params.y[i], params.x[i]);
  }
};

/// Puts a batch's steps where its recorded launches look for them. They travel as the kernel's argument, so the host
/// keeps no buffer alive.
struct WriteScript : Elementwise {
  static constexpr int kSteps = 128;
  struct Params {
    Step* script;
    Step steps[kSteps];
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    const std::uint32_t i = item();
    if (i < kSteps) params.script[i] = params.steps[i];
  }
};

/// Sums the stripes of each slot, and clears it.
struct CollectChecksums : Elementwise {
  struct Params {
    ChecksumSlot* slots;
    std::uint32_t slot_count;
    ChecksumSums* sums;  ///< In pinned host memory.
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    const std::uint32_t index = item();
    if (index >= params.slot_count) return;
    params.sums[index] = params.slots[index].sum_stripes();
    for (ChecksumSums& stripe : params.slots[index].stripes) stripe.words = stripe.carries = 0;
  }
};

struct SharedKernels {
  Kernel<Unpack::Params> unpack;
  Kernel<Pack::Params> pack;
  Kernel<Accumulate::Params> accumulate;
  Kernel<WriteScript::Params> write_script;
  Kernel<CollectChecksums::Params> collect_checksums;
};

SharedKernels shared_kernels();

/// The compute capability of the kernels that such a card would run. It is lower in a build made for an older card.
int compiled_capability(int compute_capability);

}  // namespace lehmer::gpu
