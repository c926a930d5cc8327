// The kernel of trial factoring. A block sieves a segment of one class in shared memory, and tests what is left.
//
// Blocks share nothing, and each works out from its first candidate where every prime strikes. A multiprocessor holds
// several, so that the sieving of one hides behind the arithmetic of the others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "common/runtime.hpp"
#include "engine/trial.hpp"
#include "engine/trial_checksum.hpp"
#include "engine/trial_sieve.hpp"
#include "trial/double_power.hpp"
#include "trial/primitives.hpp"

namespace lehmer::gpu::trial {

using lehmer::trial::Divider;
using lehmer::trial::IntegerPower;

/// Dividers, laid out for wide loads.
struct alignas(16) SievePrime {
  std::uint32_t modulus;
  Words weights;
};

/// The multiples of a few of the smallest primes, as bits. Their product is odd, so that every shift of the pattern
/// starts at some whole word.
struct Stencil {
  Divider start;         ///< Gives that word.
  std::uint32_t offset;  ///< Of the pattern, in SieveTables::patterns. It runs on for a segment past its period.
};

struct SieveTables {
  const Stencil* stencils;
  std::uint32_t stencil_count;
  const std::uint32_t* patterns;
  const SievePrime* primes;
  const std::uint32_t* inverses;
  std::uint32_t warp_primes;  ///< The first so many strike so often that a warp shares each.
  std::uint32_t prime_count;
};

struct Sighting {
  Words q;
  std::uint32_t residue;
};

/// What the launches of a search write. All before `sightings` is cleared first.
struct SearchOutput {
  lehmer::trial::Checksums checksums;
  std::uint64_t sieved;
  std::uint64_t tested;
  std::uint32_t report_count;  ///< May be more than were stored.
  Sighting sightings[lehmer::trial::kMostReports];
};

/// The same rows of some classes.
struct Grid {
  Words first;  ///< The candidate of class 0 in the first row.
  std::uint64_t twice_p;
  std::uint64_t step;  ///< From a row to the next.
  const std::uint32_t* classes;
  std::uint64_t first_block;  ///< Of this launch.
  std::uint64_t segments;     ///< In a class: a block for each.
  std::uint32_t segment_words;
  std::uint64_t rows;
  std::uint32_t report_mask;
  SieveTables sieve;
  SearchOutput* output;
};

/// The rows of one block.
struct SegmentRange {
  Words first_candidate;
  std::uint32_t row_count;
};

/// `classes` is grid.classes, or the host's copy of it.
constexpr SegmentRange get_segment_range(const Grid& grid, const std::uint32_t* classes, std::uint64_t block_index) {
  const std::uint64_t block = grid.first_block + block_index;
  const std::uint64_t row = block % grid.segments * grid.segment_words * 32;
  const std::uint64_t k = row * lehmer::trial::kClasses + classes[block / grid.segments];
  return {Words::of(grid.first.value() + Uint128{k} * grid.twice_p),
          low_word(std::min(grid.rows - row, std::uint64_t{grid.segment_words} * 32))};
}

struct SearchParams {
  Grid grid;
  IntegerPower::Plan integer_plan;
  DoublePlan double_plan;

  template <class Power>
  [[nodiscard]] LEHMER_DEVICE const Power::Plan& plan() const {
    if constexpr (std::is_same_v<Power, IntegerPower>) {
      return integer_plan;
    } else {
      return double_plan;
    }
  }
};

/// Covers every parameter that a block uses, other than through its SegmentRange.
LEHMER_SHARED_CODE std::uint64_t hash_parameters(const SearchParams& params) {
  const auto get_address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const SieveTables& sieve = params.grid.sieve;
  const DoublePlan& plan = params.double_plan;
  return hash_values(params.grid.step, params.grid.report_mask, get_address(sieve.stencils), sieve.stencil_count,
                     get_address(sieve.patterns), get_address(sieve.primes), get_address(sieve.inverses),
                     sieve.warp_primes, sieve.prime_count, lehmer::trial::hash_plan(params.integer_plan),
                     plan.chain.doublings, bits_of(plan.first), lehmer::trial::hash_words(plan.first_words));
}

/// A block's term of Checksums::segments.
constexpr std::uint64_t hash_segment(const SegmentRange& range, std::uint64_t parameters_hash) {
  return hash_values(lehmer::trial::hash_words(range.first_candidate), range.row_count, parameters_hash);
}

inline constexpr int kBlockThreads = 256;
inline constexpr std::uint32_t kMostSegmentWords = 1 << 14;
inline constexpr std::uint32_t kMostStencils = 32;
/// A thread stamps so many words at once, and may read as many rounds of the block past the end of a segment.
inline constexpr int kStampWords = 8;

/// A launch asks only for as much of the bitmap as its segments need.
struct Segment {
  std::uint32_t next_word;
  std::uint32_t tested;
  std::uint32_t starts[kMostStencils];
  std::uint32_t struck[kMostSegmentWords];
};

template <class Power>
struct Search {
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kBlocksPerMultiprocessor = 3;
  /// A thread works on so many candidates at once.
  static constexpr int kLanes = 2;
  using Params = SearchParams;
  using Shared = Segment;

  LEHMER_DEVICE static void run(const Params& params, Shared& shared) {
    const Grid& grid = params.grid;
    simt::await_earlier_kernels();
    const auto [first, rows] = get_segment_range(grid, grid.classes, static_cast<std::uint64_t>(simt::block()));

    stamp(grid.sieve, first, rows, shared);
    simt::sync(0, kThreads);
    strike(grid.sieve, first, rows, shared);
    simt::sync(0, kThreads);
    add_to(&shared.tested, test(params, first, (rows + 31) / 32, shared));
    simt::sync(0, kThreads);
    if (simt::thread() != 0) return;
    add_to(&grid.output->sieved, rows);
    add_to(&grid.output->tested, shared.tested);
    add_to(&grid.output->checksums.segments, hash_segment({first, rows}, hash_parameters(params)));
    add_to(&grid.output->checksums.output, lehmer::trial::hash_counts(rows, shared.tested));
  }

  /// Fills the bitmap from the stencils, and strikes the bits past the last row.
  LEHMER_DEVICE static void stamp(const SieveTables& sieve, Words first, std::uint32_t rows, Shared& shared) {
    const auto thread = static_cast<std::uint32_t>(simt::thread());
    if (thread < sieve.stencil_count) {
      shared.starts[thread] = sieve.stencils[thread].offset + sieve.stencils[thread].start.divide(first);
    }
    if (thread == 0) shared.next_word = shared.tested = 0;
    simt::sync(0, kThreads);

    for (std::uint32_t base = thread; base * 32 < rows; base += kStampWords * kThreads) {
      std::uint32_t words[kStampWords] = {};
      for (std::uint32_t stencil = 0; stencil < sieve.stencil_count; ++stencil) {
        const std::uint32_t* pattern = sieve.patterns + (shared.starts[stencil] + base);
        LEHMER_UNROLL
        for (int i = 0; i < kStampWords; ++i) words[i] |= pattern[i * kThreads];
      }
      LEHMER_UNROLL
      for (int i = 0; i < kStampWords; ++i) {
        const std::uint32_t word = base + i * kThreads;
        if (word * 32 < rows) shared.struck[word] = words[i] | (word == rows / 32 ? ~0U << rows % 32 : 0);
      }
    }
  }

  LEHMER_DEVICE static void strike(const SieveTables& sieve, Words first, std::uint32_t rows, Shared& shared) {
    const auto thread = static_cast<std::uint32_t>(simt::thread());
    const auto divider = [&](std::uint32_t index) {
      const SievePrime prime = sieve.primes[index];
      return Divider{prime.modulus, sieve.inverses[index], prime.weights};
    };
    const Bitmap bitmap(shared.struck);
    const std::uint32_t end = bitmap.origin() + rows;
    // A lane's strikes are 32 primes apart, so all fall on the same bit of their words.
    for (std::uint32_t index = thread / simt::kWarp; index < sieve.warp_primes; index += kThreads / simt::kWarp) {
      const Divider prime = divider(index);
      const std::uint32_t bit = bitmap.origin() + prime.divide(first) + thread % simt::kWarp * prime.modulus;
      LEHMER_KEEP_LOOP
      for (std::uint32_t byte = bit / 32 * 4; byte < (end + 31) / 32 * 4; byte += 4 * prime.modulus) {
        bitmap.set(byte, 1U << bit % 32);
      }
    }
    for (std::uint32_t index = sieve.warp_primes + thread; index < sieve.prime_count; index += kThreads) {
      const Divider prime = divider(index);
      LEHMER_KEEP_LOOP
      for (std::uint32_t bit = bitmap.origin() + prime.divide(first); bit < end; bit += prime.modulus) {
        bitmap.set(bit / 32 * 4, 1U << bit % 32);
      }
    }
  }

  /// Hands out the rows that the sieve left. A thread takes another word of the bitmap whenever it has used up the
  /// last, so that all stay busy to the end.
  class Survivors {
   public:
    LEHMER_DEVICE Survivors(Shared& shared, std::uint32_t words) : shared_(shared), words_(words) {}

    /// kNoRow when there are no more.
    LEHMER_DEVICE std::uint32_t next() {
      while (left_ == 0) {
        word_ = take_ticket(&shared_.next_word);
        if (word_ >= words_) return kNoRow;
        left_ = ~shared_.struck[word_];
      }
      const std::uint32_t bit = top_bit(left_);
      left_ ^= 1U << bit;
      ++count_;
      return word_ * 32 + bit;
    }
    [[nodiscard]] LEHMER_DEVICE std::uint32_t count() const { return count_; }

   private:
    Shared& shared_;
    std::uint32_t words_;
    std::uint32_t word_ = 0;
    std::uint32_t left_ = 0;
    std::uint32_t count_ = 0;
  };
  static constexpr std::uint32_t kNoRow = ~0U;

  /// Tells how many candidates this thread tested.
  LEHMER_DEVICE static std::uint32_t test(const Params& params, Words first, std::uint32_t words, Shared& shared) {
    const Grid& grid = params.grid;
    const auto candidate = [&](std::uint32_t row) {
      const std::uint64_t bottom = product(row, low_word(grid.step), first.w0);
      const std::uint64_t upper = product(row, high_word(grid.step), join(first.w2, first.w1)) + high_word(bottom);
      return Words{low_word(bottom), low_word(upper), high_word(upper)};
    };
    for (Survivors survivors(shared, words);;) {
      std::uint32_t rows[kLanes];
      LEHMER_UNROLL
      for (std::uint32_t& row : rows) row = survivors.next();
      // A warp stays together, so that its branches cost nothing. A thread without a row computes in vain.
      if (!any_in_warp(rows[0] != kNoRow)) return survivors.count();

      Power powers[kLanes];
      LEHMER_UNROLL
      for (int i = 0; i < kLanes; ++i) powers[i] = {params.plan<Power>(), candidate(rows[i])};
      lehmer::trial::follow(params.plan<Power>().chain, powers);
      LEHMER_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        const std::uint32_t residue = powers[i].finish();
        if (((residue ^ 1) & grid.report_mask) != 0 || rows[i] == kNoRow) continue;
        const std::uint32_t slot = take_ticket(&grid.output->report_count);
        if (slot >= lehmer::trial::kMostReports) continue;
        const Words q = candidate(rows[i]);
        grid.output->sightings[slot] = {q, residue};
        add_to(&grid.output->checksums.output, lehmer::trial::hash_report(q, residue));
      }
    }
  }
};

Kernel<SearchParams> search_kernel(lehmer::trial::Arithmetic arithmetic);

}  // namespace lehmer::gpu::trial
