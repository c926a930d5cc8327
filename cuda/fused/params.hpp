// What the host tells each pass. These are the same for every shape, so that the host needs no templates.
//
// In memory a residue is its column tiles, one after another. A column tile is a sequence of slots, and a slot holds
// `columns` values of one row of the half-transformed matrix, then as many of the mirror row, conjugated. A row tile is
// the same slot of every column tile.
#pragma once

#include "common/carry.hpp"
#include "common/pointwise.hpp"
#include "fused/shape.hpp"

namespace lehmer::gpu::fused {

/// How many tiles each block takes.
struct Deal {
  int each;
  int with_more;  ///< The first so many blocks take one more.

  static Deal of(int tiles, int blocks) { return {tiles / blocks, tiles % blocks}; }
  [[nodiscard]] LEHMER_DEVICE int count(int block) const { return each + (block < with_more ? 1 : 0); }
  /// What the blocks before this one take in all.
  [[nodiscard]] LEHMER_DEVICE int before(int block) const {
    return block * each + (block < with_more ? block : with_more);
  }
};

struct RowParams {
  simt::BoxMap map;  ///< For the copy engine: the residue as [outer digit][column tile][double], from its first slot.
  Complex* first_slot;
  Deal deal;  ///< Tiles count by slot, then by part.
  int parts;
  std::uint32_t parts_reciprocal;  ///< 2^31 / parts, rounded up.
  int columns;
  int tile_stride;  ///< Between column tiles.
  double scale;     ///< The outer stage multiplies by this in both directions. Its twiddles include it.
  Pointwise pointwise;
  const void* constants;
  const void* notes;
};

struct SplitParams {
  const Complex* from;  ///< The first slot, as is `to`.
  Complex* to;
  int values;  ///< In the slots of a column tile.
  int tiles;   ///< Column tiles in a part.
  int columns;
  int tile_stride;
  bool joins;             ///< The way back.
  const Complex* powers;  ///< Of each slot's twiddle, from 1 to parts / 2.
};

/// Blocks keep their flags in different cache lines.
inline constexpr int kFlagStride = 32;

struct ColumnParams {
  CarryTask task;
  Complex* residue;
  int tiles;
  Deal deal;
  std::uint64_t mean_size;
  const OwnWeight* own_weights;  ///< Of the first word of each thread's first run.
  const void* constants;
  const void* notes;
  std::uint32_t* flags;   ///< For each block, about its first tile; 0 between launches.
  std::int64_t* shuttle;  ///< For each block and row, a carry into the block's first tile.
};

/// A column's inner twiddles are tabulated for the powers 1, 2, 4, ... only.
constexpr int tabulated_powers(Shape column) { return column.inner() / 4 + 1; }

}  // namespace lehmer::gpu::fused
