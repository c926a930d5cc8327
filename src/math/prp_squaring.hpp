// The squarings of a PRP test, with what is read on the way: the proof's residues, and what the verdict needs.
#pragma once

#include <array>
#include <cstdint>
#include <future>
#include <map>
#include <vector>

#include "job/order.hpp"
#include "math/gerbicz.hpp"
#include "math/proof_archive.hpp"

namespace lehmer {

class PrpSquaring final : public CheckedSquaring {
 public:
  // In the snapshot after p squarings.
  static constexpr const char* kPenultimate = "penultimate";         ///< For the strong types. It is sealed.
  static constexpr const char* kCofactorPasses = "cofactor-passes";  ///< With known factors: 1 or 0.

  /// The order and the archive must outlive it and its snapshots.
  PrpSquaring(Engine& engine, const Snapshot& state, std::uint64_t last, const PrpOrder& order, ProofArchive& archive);

  void advance(std::uint64_t count) override;
  /// The residues go to the archive once the check has passed, and so before any checkpoint that is past them.
  [[nodiscard]] std::future<Snapshot> snapshot() override;
  /// When the residues that wait for a check take too much of the host's memory.
  [[nodiscard]] bool has_news() const override;

 private:
  Engine& engine_;
  const PrpOrder& order_;
  ProofArchive& archive_;
  std::vector<std::uint64_t> points_;
  /// Each is read twice, since the check does not see these reads.
  std::map<std::uint64_t, std::array<std::future<mpz_class>, 2>> passed_;
  std::future<mpz_class> penultimate_;
};

}  // namespace lehmer
