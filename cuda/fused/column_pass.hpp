// The column pass: finishes the way back, rounds and carries, and starts the next transform.
//
// A block takes consecutive tiles, and each row's carry passes from one to the next. Its first tile has no carries yet,
// so it is parked as words. Whichever of this block and the one before gets there second finishes that tile: usually
// the one before, in an extra turn. No block ever depends on another's progress, so the pass cannot deadlock, whatever
// share of the card it gets.
#pragma once

#include "fused/column_transform.hpp"
#include "fused/conveyor.hpp"

namespace lehmer::gpu::fused {

/// Checksum is ThreadChecksum or NoChecksum.
template <Shape S, Form F, class Checksum>
class ColumnPass {
  using Transform = ColumnTransform<S>;
  static constexpr int kRuns = S.inner();  ///< Rows a thread holds.
  static constexpr int kRunWords = 2 * S.batch;
  static constexpr int kWords = kRuns * kRunWords;
  static constexpr int kCarriers = S.inner_threads();

  // A block's flags.
  static constexpr std::uint32_t kParked = 1;
  static constexpr std::uint32_t kCarriesLeft = 2;
  /// How often to look for a parked tile before leaving the carries instead. It is only for speed.
  static constexpr int kLooks = 16;
  /// The first two warps' shares hold the slots that the row pass takes first. Those are asked to stay in the L2 cache,
  /// and all else that this pass moves to leave it, which spares a residue that does not fit a quarter of its journeys.
  static constexpr int kSharesThatStay = 2;

  using Note = SharedWeights<kRuns, kRunWords>;
  /// Two teams hand the carries to each other in shared memory, as [run][thread]. One team keeps them in registers.
  static constexpr bool kHandsOver = F == Form::kRing;
  using HandedCarries = std::int64_t[kHandsOver ? S.points() : 2];
  using Belt = Conveyor<S, F, Note, typename Transform::Constants, sizeof(HandedCarries)>;
  using Words = std::int32_t[kWords];
  /// What weigh_and_ascend needs from global memory.
  struct Weighing {
    double own = 0;
    Step step;
  };

 public:
  using Params = ColumnParams;
  static constexpr int kThreads = Belt::kThreads;
  static constexpr int kBlocksPerMultiprocessor = Belt::kBlocksPerMultiprocessor;
  static constexpr bool kUsesCopyEngine = Belt::kCopies;
  struct Shared {
    typename Belt::Shared belt;
    HandedCarries carries;
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& shared) { ColumnPass(params, shared).run(); }

 private:
  LEHMER_DEVICE ColumnPass(const Params& params, Shared& shared)
      : params_(params),
        shared_(shared),
        count_(params.deal.count(simt::block())),
        first_(params.deal.before(simt::block())),
        // After its own tiles, a block has a turn for the next block's first tile, and one for its own.
        belt_(shared.belt, params.constants, params.notes, params.task.from_words ? count_ : count_ + 2),
        checksum_(params.task.checksum_weights) {}

  LEHMER_DEVICE void run() {
    Rounder rounder;
    belt_.template start<Start::kTogether>(requester());
    // Read now, these come into the L1 cache ahead of the tiles. Behind them they would take microseconds.
    multiplier_ = params_.task.read_step().multiplier;
    fraction_ = own_weight().fraction;
    LEHMER_KEEP_LOOP
    for (int turn = belt_.team(); turn < belt_.turns(); turn += Belt::kTeams) {
      belt_.await(turn);
      Words words{};  // Or idle threads would keep them alive from turn to turn, in registers that others need.
      Weighing weighing;
      if (transforms(turn)) {
        descend_and_carry(words, turn, rounder);
        if (turn == 0) {
          park(words);
          continue;
        }
        weighing = read_weighing();
      } else {
        weighing = read_weighing();  // Before a look at the flags empties the L1 cache.
        const bool found = params_.task.from_words ? take_words(words, turn) : take_over(words, turn);
        belt_.recycle(turn, requester());
        if (!found) continue;
      }
      weigh_and_ascend(words, turn, weighing);
    }
    checksum_.report(params_.task.checksum_slot);
    rounder.report(params_.task.peak);
    Belt::finish();
  }

  [[nodiscard]] LEHMER_DEVICE bool transforms(int turn) const { return turn < count_ && !params_.task.from_words; }
  [[nodiscard]] LEHMER_DEVICE int tile_of(int turn) const {
    if (turn > count_) return first_;
    return first_ + turn == params_.tiles ? 0 : first_ + turn;
  }
  LEHMER_DEVICE static int next_block() { return simt::block() + 1 == simt::blocks() ? 0 : simt::block() + 1; }

  [[nodiscard]] LEHMER_DEVICE Complex* in_memory(int turn) const {
    return params_.residue + (tile_of(turn) * (kLead + S.values()) + kLead);
  }
  /// Where the outer stage finds and leaves the slots.
  [[nodiscard]] LEHMER_DEVICE Complex* home(int turn) const {
    return Belt::kCopies ? belt_.buffer(turn) : in_memory(turn);
  }
  /// The first warp's share of a tile begins with the lead.
  [[nodiscard]] LEHMER_DEVICE int share_start() const {
    return belt_.warp() == 0 ? -kLead : belt_.warp() * Belt::kShare;
  }
  [[nodiscard]] LEHMER_DEVICE int share_size() const { return belt_.warp() == 0 ? kLead + Belt::kShare : Belt::kShare; }

  [[nodiscard]] LEHMER_DEVICE auto requester() const {
    return [this](auto turn) {
      const int values = transforms(turn) ? share_size() : 0;
      simt::Mailbox* mailbox = belt_.order(turn, tile_of(turn), values);
      if (values == 0) return;
      simt::fetch(belt_.buffer(turn) + share_start(), in_memory(turn) + share_start(), values * sizeof(Complex),
                  mailbox);
    };
  }

  [[nodiscard]] LEHMER_DEVICE const Note& note(int turn) const { return belt_.note(turn, tile_of(turn)); }
  [[nodiscard]] LEHMER_DEVICE const OwnWeight& own_weight() const { return params_.own_weights[belt_.thread()]; }
  [[nodiscard]] LEHMER_DEVICE Weighing read_weighing() const {
    return {own_weight().forward, params_.task.read_step()};
  }

  [[nodiscard]] LEHMER_DEVICE std::int64_t* shuttle(int block) const { return params_.shuttle + block * S.points(); }
  [[nodiscard]] LEHMER_DEVICE std::int64_t& own_carry(int run) {
    return kHandsOver ? shared_.carries[run * kCarriers + belt_.thread()] : carries_[run];
  }

  /// Calls visit(a quad in memory, the thread's words that belong there).
  template <class Visit>
  LEHMER_DEVICE void for_each_quad(Words& words, int turn, Visit visit) const {
    if (!belt_.has_square()) return;
    Quad* quads = params_.task.words + (tile_of(turn) * (S.values() / 2) + belt_.thread());
    LEHMER_UNROLL
    for (int i = 0; i < kWords / 4; ++i) visit(quads[i * kCarriers], words + 4 * i);
  }
  LEHMER_DEVICE void store_words(Words& words, int turn) const {
    for_each_quad(words, turn, [](Quad& quad, const std::int32_t* own) { quad = {own[0], own[1], own[2], own[3]}; });
  }
  LEHMER_DEVICE void load_words(Words& words, int turn) const {
    for_each_quad(words, turn, [](const Quad quad, std::int32_t* own) {
      LEHMER_UNROLL
      for (int i = 0; i < 4; ++i) own[i] = quad.word[i];
    });
  }

  LEHMER_DEVICE void descend_and_carry(Words& words, int turn, Rounder& rounder) {
    if (belt_.in_outer_stage()) {
      Complex v[S.outer];
      Transform::descend_outer(v, home(turn), belt_.thread());
      Transform::scatter(v, belt_.buffer(turn), belt_.thread());
    }
    const double own = own_weight().inverse;
    belt_.sync_team();
    Complex v[S.side]{};
    if (belt_.has_square()) {
      Transform::descend_square(v, belt_.buffer(turn), belt_.constants(), belt_.thread());
      if (!params_.task.convolved) {
        LEHMER_UNROLL
        for (Complex& value : v) value = 1.0 / S.points() * value;
      }
    }
    belt_.recycle(turn, requester());
    if (turn > 0) belt_.take_baton(turn);
    if (belt_.has_square()) carry(words, v, turn, own, rounder);
    belt_.pass_baton();
    checksum_.reduce();
  }

  [[nodiscard]] LEHMER_DEVICE WordSizes sizes_of(int turn, int run) const {
    return {params_.mean_size, fraction_ + note(turn).fractions[run]};
  }

  LEHMER_DEVICE void carry(Words& words, const Complex* v, int turn, double own, Rounder& rounder) {
    // Stored only at the end, since a store to shared memory would keep the next run from starting.
    std::int64_t carries[kRuns];
    LEHMER_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      carries[run] = round_and_carry(words + run * kRunWords, v + run * S.batch, multiplier_,
                                     turn > 0 || !kHandsOver ? own_carry(run) : 0, sizes_of(turn, run), own,
                                     note(turn).inverse[run], rounder, checksum_);
    }
    LEHMER_UNROLL
    for (int run = 0; run < kRuns; ++run) own_carry(run) = carries[run];
  }

  LEHMER_DEVICE void park(Words& words) const {
    store_words(words, 0);
    belt_.abandon();
    if (belt_.is_envoy()) simt::set_flags(params_.flags + simt::block() * kFlagStride, kParked);
  }

  LEHMER_DEVICE bool take_words(Words& words, int turn) const {
    belt_.sync_team();  // The previous turn has done with the buffer.
    load_words(words, turn);
    return true;
  }

  LEHMER_DEVICE static bool has_carries(const std::uint32_t* flags) {
    return (simt::read_flags(flags) & kCarriesLeft) != 0;
  }
  LEHMER_DEVICE static bool becomes_parked(const std::uint32_t* flags) {
    LEHMER_KEEP_LOOP
    for (int look = 0; look < kLooks; ++look) {
      if (simt::read_flags(flags) == kParked) return true;
    }
    return false;
  }

  /// Brings a parked tile and its carries together, unless the other block will.
  LEHMER_DEVICE bool take_over(Words& words, int turn) {
    const bool own_tile = turn > count_;
    const int block = own_tile ? simt::block() : next_block();
    std::uint32_t* flags = params_.flags + block * kFlagStride;
    // Carries can be left until the flag says that the tile is parked, so a look before then would not be the last
    // word. Either this envoy set that flag, or the one that did has passed the baton since.
    if (own_tile) belt_.take_baton(turn);
    const bool ready = belt_.ask_once([&] { return own_tile ? has_carries(flags) : becomes_parked(flags); });
    if (own_tile && !ready) return false;
    // The usual case: the tile is there, and each carry stays with its thread.
    const bool direct = ready && !own_tile && block != 0;
    if (!direct && !own_tile) {
      stow_carries(block, turn);
      if (!ready && belt_.ask_once([&] { return simt::set_flags_if_none(flags, kCarriesLeft); })) return false;
    }
    if (belt_.is_envoy()) simt::clear_flags(flags);
    load_words(words, turn);
    if (direct) belt_.forward_baton(turn);  // The next turn writes no carries, so it need not wait until they are read.
    if (belt_.has_square()) add_carries(words, turn, block, direct);
    return true;
  }

  /// To a block's first tile: the thread's own if `direct`, or else those in that block's shuttle.
  LEHMER_DEVICE void add_carries(Words& words, int turn, int block, bool direct) {
    std::int64_t carries[kRuns];
    if (direct) {
      LEHMER_UNROLL
      for (int run = 0; run < kRuns; ++run) carries[run] = own_carry(run);
    } else {
      const int row = block == 0 ? row_before() : belt_.thread();
      LEHMER_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        carries[run] = shuttle(block)[run == 0 && row < 0 ? S.points() - 1 : run * kCarriers + row];
      }
    }
    if (const CarryFault& fault = params_.task.fault;
        Checksum::kEnabled && fault.is_for(block, belt_.thread(), kCarriers)) {
      carries[kRuns - 1] ^= fault.carry_mask;
      words[kRunWords - 1] ^= fault.word_mask;
    }
    LEHMER_UNROLL
    for (int run = 0; run < kRuns; ++run) absorb(words + run * kRunWords, carries[run], sizes_of(turn, run), checksum_);
    checksum_.reduce();
  }

  /// Puts the carries in a block's shuttle, as [run][thread].
  LEHMER_DEVICE void stow_carries(int block, int turn) {
    belt_.forward_baton(turn);
    if (belt_.has_square()) {
      LEHMER_UNROLL
      for (int run = 0; run < kRuns; ++run) shuttle(block)[run * kCarriers + belt_.thread()] = own_carry(run);
    }
    belt_.sync_team();
  }

  /// A carry out of the last tile enters the first tile one row later. Rows count by square, then by lane, then by run.
  /// This is the thread of the row before, or -1 for the last thread of the run before.
  [[nodiscard]] LEHMER_DEVICE int row_before() const {
    const int thread = belt_.thread();
    if (thread >= S.side) return thread - S.side;
    return thread > 0 ? kCarriers - S.side + thread - 1 : -1;
  }

  LEHMER_DEVICE void subtract(Words& words, int turn, const Step& step) const {
    const std::uint32_t place = step.place - static_cast<std::uint32_t>(tile_of(turn) * 2 * S.values());
    if (place >= 2 * S.values()) return;
    if (Checksum::kEnabled && belt_.thread() == 0) params_.task.report_step(step);
    const int own_place = static_cast<int>(place) - 4 * belt_.thread();
    LEHMER_UNROLL
    for (int i = 0; i < kWords; ++i) {
      if (own_place == i / 4 * 4 * kCarriers + i % 4) words[i] -= step.subtrahend;
    }
  }

  LEHMER_DEVICE void weigh_and_ascend(Words& words, int turn, const Weighing& weighing) const {
    if (belt_.has_square()) {
      subtract(words, turn, weighing.step);
      if (params_.task.keep_words) store_words(words, turn);
      Complex v[S.side];
      LEHMER_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        weigh(v + run * S.batch, words + run * kRunWords, weighing.own, note(turn).forward[run]);
      }
      Transform::ascend_square(v, belt_.buffer(turn), belt_.constants(), belt_.thread_again());
    }
    belt_.sync_team();
    if (!belt_.in_outer_stage()) return;
    Transform::ascend_outer(belt_.buffer(turn), home(turn), belt_.thread_again());
    Belt::dispatch([&] {
      simt::send(in_memory(turn) + share_start(), belt_.buffer(turn) + share_start(), share_size() * sizeof(Complex),
                 belt_.warp() < kSharesThatStay);
    });
  }

  const Params& params_;
  Shared& shared_;
  int count_;
  int first_;
  Belt belt_;
  Checksum checksum_;
  std::uint32_t multiplier_ = 1;
  Fraction fraction_ = 0;  ///< Of own_weight().
  std::int64_t carries_[kRuns]{};
};

}  // namespace lehmer::gpu::fused
