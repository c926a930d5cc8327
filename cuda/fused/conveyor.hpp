// How a block's teams get their tiles, in each form. A block works through its turns 0, 1, 2, ...
//
// Turns go round the teams, and round the buffers. With the copy engine, each warp of the outer stage moves its own
// eighth of a tile, and waits for no other's: once its share of the team's previous tile has left, it requests its
// share of a later turn into the same place. Mailboxes and notes (a tile's small table) go round more slowly. Each
// serves one team only, so a phase can never be mistaken, and a note outlasts its turn.
//
// Every instruction here delays a whole team. So the warp's number is made simt::uniform, which lets the compiler work
// out each copy once for the warp.
#pragma once

#include <type_traits>

#include "common/complex.hpp"
#include "fused/shape.hpp"

namespace lehmer::gpu::fused {

/// The most shared memory that a block may have on the smallest card that we support, and on Hopper.
inline constexpr std::size_t kSmallestSharedMemory = 64 << 10;
inline constexpr std::size_t kHopperSharedMemory = 227 << 10;

/// Whether the second tile is requested at once, or only when the first has come, which sets the teams apart.
enum class Start { kTogether, kStaggered };

/// Note is the table of one tile, and Constants that of the whole pass. OtherBytes is the pass's other shared memory.
template <Shape S, Form F, class Note, class Constants, std::size_t OtherBytes>
class Conveyor {
 public:
  static constexpr bool kCopies = F != Form::kDirect;
  static constexpr int kTeams = F == Form::kRing ? 2 : 1;
  static constexpr int kThreads = kTeams * S.threads();
  /// As many as leave each thread the 128 registers that it needs.
  static constexpr int kBlocksPerMultiprocessor = kCopies ? 1 : 512 / kThreads;
  static constexpr int kShare = simt::kWarp * S.outer;  ///< The values that one warp moves.
  static_assert(!kCopies || S.group() == simt::kWarp);

 private:
  static constexpr int kWarps = S.threads() / simt::kWarp;  ///< Of a team.
  static constexpr int kMovers = S.outer_threads() / simt::kWarp;
  static constexpr int kRound = 3 * kTeams;
  /// Warps go to a multiprocessor's four schedulers in rotation, and maybe only a team's first few have squares. So the
  /// second team's warp numbers are rotated by this much: its warp 0 gets the scheduler after the other's last busy
  /// one.
  static constexpr int kLag = kTeams > 1 ? (4 - (S.outer + 1) / 2 % 4) % 4 : 0;

  struct Post {
    Note notes[kRound];
    simt::Mailbox of_shares[kRound][kMovers];
    simt::Mailbox of_notes[kRound];
    simt::Mailbox of_constants;
    simt::Mailbox batons[kWarps];
  };
  struct Nothing {};
  using Tile = Complex[kLead + S.values()];
  static_assert(sizeof(Tile) % 128 == 0, "simt::flipped and the copy engine need each buffer aligned");
  static constexpr std::size_t kRoom =
      (kCopies ? kHopperSharedMemory - sizeof(Post) : kSmallestSharedMemory - sizeof(Complex)) - OtherBytes;
  static constexpr int kRoomAhead = (kTeams + 2) * sizeof(Tile) + sizeof(Constants) <= kRoom ? 2 : 1;
  static constexpr int kAhead = kCopies ? kRoomAhead : 0;  ///< How many turns ahead a tile is requested.
  static constexpr int kBuffers = kTeams + kAhead;
  /// Otherwise they are read through the cache.
  static constexpr bool kConstantsFit = kBuffers * sizeof(Tile) + sizeof(Constants) <= kRoom;

 public:
  /// No [[no_unique_address]] here: nvcc would lay it out differently for the card and for the host.
  struct Shared {
    Tile tiles[kBuffers];
    std::conditional_t<kConstantsFit, Constants, Nothing> constants;
    std::conditional_t<kCopies, Post, Nothing> post;
  };

  LEHMER_DEVICE Conveyor(Shared& shared, const void* constants, const void* notes, int turns)
      : shared_(shared),
        constants_(static_cast<const Constants*>(constants)),
        notes_(static_cast<const Note*>(notes)),
        turns_(turns),
        warp_in_block_(static_cast<unsigned>(simt::uniform(simt::thread() / simt::kWarp))) {}

  [[nodiscard]] LEHMER_DEVICE int turns() const { return turns_; }
  [[nodiscard]] LEHMER_DEVICE int team() const { return kTeams > 1 ? static_cast<int>(warp_in_block_ / kWarps) : 0; }
  [[nodiscard]] LEHMER_DEVICE int warp() const { return in_team<1>(warp_in_block_); }
  [[nodiscard]] LEHMER_DEVICE int thread() const { return in_team<simt::kWarp>(simt::thread()); }
  [[nodiscard]] LEHMER_DEVICE int thread_again() const { return in_team<simt::kWarp>(simt::thread_again()); }
  [[nodiscard]] LEHMER_DEVICE bool in_outer_stage() const { return among_first<S.outer_threads()>(); }
  [[nodiscard]] LEHMER_DEVICE bool has_square() const { return among_first<S.inner_threads()>(); }

  LEHMER_DEVICE void sync_team() const { simt::sync(barrier(), S.threads()); }
  /// The thread that deals with other blocks. It is the last, since the first warp has more to do in the column pass.
  [[nodiscard]] LEHMER_DEVICE bool is_envoy() const { return thread() == S.threads() - 1; }
  /// Tells the whole team what its envoy finds.
  template <class Question>
  [[nodiscard]] LEHMER_DEVICE bool ask_once(Question question) const {
    return simt::uniform(simt::vote(barrier(), S.threads(), is_envoy() && question()) ? 1 : 0) != 0;
  }
  /// What a warp writes before pass_baton, the same warp of the next turn can read after take_baton. A turn takes the
  /// baton before it passes it on, except the first.
  LEHMER_DEVICE void pass_baton() const {
    if constexpr (kTeams > 1) simt::arrive(shared_.post.batons + warp());
  }
  LEHMER_DEVICE void take_baton([[maybe_unused]] int turn) const {
    if constexpr (kTeams > 1) simt::await(shared_.post.batons + warp(), turn - 1);
  }
  /// For a turn that has nothing to add.
  LEHMER_DEVICE void forward_baton(int turn) const {
    if (turn > 0) take_baton(turn);
    pass_baton();
  }

  /// request(turn) is called by one thread of each warp of the outer stage, and calls order().
  template <Start How, class Request>
  LEHMER_DEVICE void start(Request request) const {
    if constexpr (kCopies) {
      if (simt::elected()) open_post();
    } else if constexpr (kConstantsFit) {
      for (int i = simt::thread(); i < static_cast<int>(sizeof(Constants) / sizeof(Complex)); i += kThreads) {
        reinterpret_cast<Complex*>(&shared_.constants)[i] = reinterpret_cast<const Complex*>(constants_)[i];
      }
    }
    simt::sync(0, kThreads);
    simt::await_earlier_kernels();
    if constexpr (kCopies) {
      // A request waits for room in the copy engine's queue, so they fall to the team that starts last.
      if (team() == kTeams - 1 && in_outer_stage()) {
        LEHMER_KEEP_LOOP
        for (int turn = 0; turn < kBuffers && turn < turns_; ++turn) {
          if (How == Start::kStaggered && turn == 1) simt::await(share_mailbox(0), 0);
          if (simt::elected()) request(turn);
        }
      }
      if constexpr (kConstantsFit) simt::await(&shared_.post.of_constants, 0);
    }
  }

  /// Fetches the turn's note, and announces that this warp will fetch so many values to the mailbox returned.
  [[nodiscard]] LEHMER_DEVICE simt::Mailbox* order(int turn, int tile, int values) const {
    if (warp() == 1) fetch_table(shared_.post.notes[in_round(turn)], notes_ + tile, note_mailbox(turn));
    simt::expect(share_mailbox(turn), static_cast<std::uint32_t>(values * sizeof(Complex)));
    return share_mailbox(turn);
  }

  /// Waits for the note and the warp's own share. The rest of the buffer is the team's after the next barrier.
  LEHMER_DEVICE void await([[maybe_unused]] int turn) const {
    if constexpr (kCopies) {
      if (in_outer_stage()) simt::await(share_mailbox(turn), phase_of(turn));
      simt::await(note_mailbox(turn), phase_of(turn));
    }
  }

  /// To be called once in each turn, by whole warps, after a barrier and late enough for the team's previous tile to
  /// have left. Asking sooner is slower, even where the team then waits for memory.
  template <class Request>
  LEHMER_DEVICE void recycle([[maybe_unused]] int turn, [[maybe_unused]] Request request) const {
    if constexpr (kCopies) {
      if (turn >= kTeams && turn + kAhead < turns_ && in_outer_stage() && simt::elected()) {
        simt::await_sent();
        request(turn + kAhead);
      }
    }
  }

  /// Ends the outer stage: with the copy engine, one thread of each warp calls send().
  template <class Send>
  LEHMER_DEVICE static void dispatch(Send send) {
    if constexpr (kCopies) {
      simt::yield_to_copies();
      simt::sync_warp();
      if (simt::elected()) send();
    }
  }

  /// Ends a turn that sends nothing. Its writes to global memory are then visible to the team.
  LEHMER_DEVICE void abandon() const {
    if constexpr (kCopies) simt::yield_to_copies();
    sync_team();
  }

  LEHMER_DEVICE static void finish() {
    if constexpr (kCopies) {
      if (simt::elected()) simt::await_sent();
    }
  }

  /// Points past the lead.
  [[nodiscard]] LEHMER_DEVICE Complex* buffer(int turn) const {
    return shared_.tiles[static_cast<unsigned>(turn) % kBuffers] + kLead;
  }
  [[nodiscard]] LEHMER_DEVICE const Note& note([[maybe_unused]] int turn, [[maybe_unused]] int tile) const {
    if constexpr (kCopies) {
      return shared_.post.notes[in_round(turn)];
    } else {
      return notes_[tile];
    }
  }
  [[nodiscard]] LEHMER_DEVICE const Constants& constants() const {
    if constexpr (kConstantsFit) {
      return shared_.constants;
    } else {
      return *constants_;
    }
  }

 private:
  /// From a number in the block to one in the team, of things that a warp has PerWarp of.
  template <int PerWarp>
  [[nodiscard]] LEHMER_DEVICE int in_team(unsigned number) const {
    return static_cast<int>(kTeams > 1 ? (number + team() * kLag * PerWarp) % (kWarps * PerWarp) : number);
  }
  template <int Threads>
  [[nodiscard]] LEHMER_DEVICE bool among_first() const {
    return Threads == S.threads() || (Threads % simt::kWarp == 0 ? warp() < Threads / simt::kWarp : thread() < Threads);
  }
  [[nodiscard]] LEHMER_DEVICE int barrier() const { return kTeams > 1 ? 1 + team() : 0; }

  LEHMER_DEVICE static unsigned in_round(int turn) { return static_cast<unsigned>(turn) % kRound; }
  LEHMER_DEVICE static int phase_of(int turn) { return static_cast<int>(static_cast<unsigned>(turn) / kRound); }
  [[nodiscard]] LEHMER_DEVICE simt::Mailbox* share_mailbox(int turn) const {
    return &shared_.post.of_shares[in_round(turn)][warp()];
  }
  [[nodiscard]] LEHMER_DEVICE simt::Mailbox* note_mailbox(int turn) const {
    return &shared_.post.of_notes[in_round(turn)];
  }

  template <class Table>
  LEHMER_DEVICE static void fetch_table(Table& to, const Table* from, simt::Mailbox* mailbox) {
    simt::expect(mailbox, sizeof(Table));
    simt::fetch_table(&to, from, sizeof(Table), mailbox);
  }

  /// A warp opens only one mailbox at a time, so each takes a few.
  LEHMER_DEVICE void open_post() const {
    Post& post = shared_.post;
    if (in_outer_stage()) {
      LEHMER_UNROLL
      for (int turn = 0; turn < kRound; turn += kTeams) simt::open_mailbox(&post.of_shares[turn + team()][warp()], 1);
    }
    if (team() == 1) simt::open_mailbox(post.batons + warp(), simt::kWarp);
    if (warp_in_block_ < kRound) simt::open_mailbox(post.of_notes + warp_in_block_, 1);
    if (warp_in_block_ == kRound) simt::open_mailbox(&post.of_constants, 1);
    simt::yield_to_copies();
    if constexpr (kConstantsFit) {
      if (warp_in_block_ == kRound) fetch_table(shared_.constants, constants_, &post.of_constants);
    }
  }

  Shared& shared_;
  const Constants* constants_;
  const Note* notes_;
  int turns_;
  unsigned warp_in_block_;
};

}  // namespace lehmer::gpu::fused
