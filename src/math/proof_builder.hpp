// Makes a proof's middles from the stored residues.
//
// The middle of level i is a product of 2^i residues, each raised to a product of the earlier levels' challenges. They
// are the leaves of a binary tree, and each is an iteration: it goes on a stack, and whenever two subtrees of one
// height are on top, the first is raised to that height's challenge and multiplied by the second. A middle does not
// depend on the proof's power, so the levels before a damaged residue make a whole proof of a lower one.
//
// Nothing here is checked: the verification of the proof sees any error.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "math/engine_job.hpp"
#include "math/proof_archive.hpp"

namespace lehmer {

class ProofBuilder final : public Computation {
 public:
  /// In a snapshot: the number of whole levels, once no more can be made.
  static constexpr const char* kLevelsMade = "levels-made";

  /// Level i has the leaves from 2^i - 1 on.
  [[nodiscard]] static int level_after(std::uint64_t leaves);
  /// The building begins after iteration `first`, and pauses after each level.
  [[nodiscard]] static Phase phase(std::uint64_t first, int power, std::uint64_t iteration);
  static void check(const Snapshot& state, std::uint64_t first, Exponent p);
  /// Takes the builder's values out of a state.
  static void forget(Values& values);

  /// `last_residue` is that of the test.
  ProofBuilder(Engine& engine, Snapshot state, std::uint64_t first, int power, const mpz_class& last_residue,
               ProofArchive& archive);

  void advance(std::uint64_t count) override;
  [[nodiscard]] std::future<Snapshot> snapshot() override;
  [[nodiscard]] bool has_news() const override { return stuck_; }

 private:
  void read_ahead();
  void take_leaf();

  Engine& engine_;
  Snapshot state_;
  ProofArchive& archive_;
  int power_;
  int level_;
  std::uint64_t leaf_;  ///< The next.
  bool stuck_ = false;
  std::deque<std::future<std::optional<mpz_class>>> coming_;
  std::vector<std::unique_ptr<Residue>> stack_;  ///< As high as leaf_ has bits set, and then spare ones.
  std::unique_ptr<Spectrum> factor_ = engine_.new_spectrum();
};

}  // namespace lehmer
