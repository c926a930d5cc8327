// The verification of a proof, after Pietrzak (2018), as a run of iterations that a job can make part of its own.
//
// The claim is A^(2^s) = B. Each middle M, which claims to be A^(2^ceil(s/2)), folds it into one of half the span:
// B is squared if s is odd, then A = A^h * M and B = M^h * B, for a challenge h that the hash chain gives. Each fold is
// an iteration, and so is each squaring of the last claim. The folds are done twice and the squarings are checked, so
// that a faulty card does not condemn a good proof.
#pragma once

#include <cstdint>
#include <memory>

#include "math/engine_job.hpp"
#include "math/proof_format.hpp"

namespace lehmer {

class ProofCheck {
 public:
  /// Its first iteration follows `first`. Its states need no values at that point.
  ProofCheck(const ProofHeader& header, std::uint64_t first);

  /// Takes its values out of a state.
  static void forget(Values& values);
  void check(const Snapshot& state) const;
  [[nodiscard]] Phase phase(const Snapshot& state) const;
  /// Of a state that has no iteration left.
  [[nodiscard]] bool has_passed(const Snapshot& state) const;

  /// Whether take_up() will read the proof, which must then outlive the computation.
  [[nodiscard]] bool needs_proof(const Snapshot& state) const { return offset(state) < power_; }
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state,
                                                     std::shared_ptr<const Proof> proof) const;

 private:
  [[nodiscard]] std::uint64_t offset(const Snapshot& state) const { return (state.iteration - first_) % per_link_; }

  Exponent p_;
  std::uint64_t power_;
  std::uint64_t per_link_;
  std::uint64_t first_;
  std::uint64_t last_;
};

/// The same as a job.
class Verification final : public EngineJob {
 public:
  Verification(std::shared_ptr<const Proof> proof, EngineSource& engines);

  [[nodiscard]] bool has_costly_snapshots() const override { return true; }
  [[nodiscard]] Snapshot first_state() const override { return {}; }
  void check(const Snapshot& state) const override { check_.check(state); }
  [[nodiscard]] Phase phase(const Snapshot& state) const override { return check_.phase(state); }
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;
  [[nodiscard]] bool has_passed(const Snapshot& state) const { return check_.has_passed(state); }

 private:
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) override {
    return check_.take_up(engine, state, proof_);
  }

  std::shared_ptr<const Proof> proof_;
  ProofCheck check_;
};

/// The fields and the words for a proof's verdict. With a `flaw`, it is invalid.
[[nodiscard]] Result verdict_on(const Proof& proof, std::string_view flaw);

}  // namespace lehmer
