// The kernel of ECM's stage 1: engine/curve_ladder.hpp with a thread for each member of each team.
//
// A block holds the teams of several curves, member by member. With 32 or 64 curves, a warp is the same member of 32
// teams, so that its threads never part ways.
#pragma once

#include <array>
#include <cstdint>

#include "common/runtime.hpp"
#include "engine/curve_ladder.hpp"

namespace lehmer::gpu {

/// The limbs of a tile, for each kernel. The number of tiles and the width of a limb are run-time values.
inline constexpr std::array kTileSizes{6, 10, 12, 14, 16, 18, 20, 22, 24};

struct ClimbParams {
  curve::Shape shape;
  int curves_per_block;
  std::uint32_t first_sigma;
  std::int32_t* states;  ///< Of whole blocks. Each curve's checksum follows the last state.
  const std::int32_t* table;
  curve::LadderSteps steps;
};

/// The most threads in a block. 384 get 168 registers each, which is too few for a tile of over 18 limbs.
constexpr int most_climbers(int limbs) { return limbs <= 18 ? 384 : 256; }

constexpr std::size_t shared_bytes_per_member(int limbs) {
  return curve::kSlots * sizeof(std::int32_t) * static_cast<std::size_t>(curve::tile_words(limbs)) +
         sizeof(std::int64_t);
}

template <int K, bool Mersenne>
struct Climb {
  static constexpr int kThreads = most_climbers(K);
  static constexpr int kBlocksPerMultiprocessor = 1;
  using Params = ClimbParams;
  using Tile = curve::Tile<K>;
  /// The tiles, and after them the carries. The launch says how many.
  struct Shared {
    Tile first;
  };

  struct Team {
    curve::Member<K> me;
    int members;  ///< Of all the block's teams.

    template <class Work>
    LEHMER_DEVICE void phase(Work work) {
      work(me);
#ifdef __CUDACC__
      __syncthreads();  // A card counts whole warps, and leaves out the threads that have ended.
#else
      simt::sync(0, members);
#endif
    }
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& shared) {
    simt::await_earlier_kernels();
    const int tiles = params.shape.tiles;
    const int members = params.curves_per_block * tiles;
    const int seat = simt::thread() % params.curves_per_block;
    const int k = simt::thread() / params.curves_per_block;
    const auto index = static_cast<std::uint32_t>(simt::block() * params.curves_per_block + seat);
    if (k >= tiles) return;

    Team team{{params.shape, k}, members};
    auto* const carries = reinterpret_cast<std::int64_t*>(&shared.first + curve::kSlots * members);
    const curve::Desk<K> desk{&shared.first + seat, carries + seat, params.curves_per_block, members};
    const auto state = [&](int slot) -> Tile& {
      return reinterpret_cast<Tile*>(params.states)[(index * curve::kStateSlots + slot) * tiles + k];
    };

    team.phase([&](const curve::Member<K>& /*me*/) {
      for (int slot = 0; slot < curve::kStateSlots; ++slot) desk.at(slot, k) = state(slot);
    });
    curve::Climber<K, Mersenne, Team> climber(team, desk, params.shape, reinterpret_cast<const Tile*>(params.table),
                                              params.first_sigma + index);
    const std::uint32_t digest = climber.run_steps(params.steps);
    team.phase([&](const curve::Member<K>& /*me*/) {
      for (int slot = 0; slot < curve::kStateSlots; ++slot) state(slot) = desk.at(slot, k);
    });
    if (k != 0) return;
    auto* const checksums =
        reinterpret_cast<std::uint32_t*>(params.states) + simt::blocks() * members * curve::kStateSlots * Tile::kWords;
    checksums[index] = curve::add_digest(checksums[index], digest);
  }
};

/// Its threads and shared memory are still to be set.
Kernel<ClimbParams> climb_kernel(const curve::Shape& shape);

}  // namespace lehmer::gpu
