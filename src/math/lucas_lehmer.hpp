// The Lucas-Lehmer test: with s(0) = 4 and s(k+1) = s(k)^2 - 2, the number N = 2^p - 1 is prime, for an odd prime p,
// exactly if s(p-2) = 0 modulo N.
//
// The job holds one sequence on an engine, or two for a double-check. Its snapshots hold s(k) itself, with no shift;
// lucas_checks.hpp says what else they hold, and how they are judged.
#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <string>

#include "engine/engine.hpp"
#include "job/job.hpp"
#include "math/lucas_sequence.hpp"

namespace lehmer {

struct LucasOptions {
  /// Of s(0); less than p. With none, the job takes that of the state it resumes, and its first state has a random one.
  std::optional<Exponent> shift{};
  /// Carry the product of all terms, for a conclusive audit in place of the Jacobi check.
  bool checked = false;
  /// For a double-check: the engines of a second sequence, which has another shift.
  EngineSource* second_engines = nullptr;
};

class LucasLehmer final : public Job {
 public:
  /// p is prime. The sources of engines must outlive the job.
  LucasLehmer(Exponent p, const LucasOptions& options, EngineSource& engines);

  [[nodiscard]] Exponent exponent() const override { return p_; }
  [[nodiscard]] std::uint64_t total_iterations() const { return p_ - 2; }
  [[nodiscard]] Phase phase(const Snapshot& /*state*/) const override { return {0, total_iterations()}; }

  [[nodiscard]] Snapshot first_state() const override;
  /// Takes up another's work, which has reached s(iteration) = s and holds it rotated by `shift`.
  [[nodiscard]] Snapshot adopted_state(std::uint64_t iteration, mpz_class s, Exponent shift) const;
  void check(const Snapshot& state) const override;
  void require_compatible(const Snapshot& state) const override;
  [[nodiscard]] Audit audit() const override;
  [[nodiscard]] bool is_strongly_checked() const override { return options_.checked || second_; }
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Exponent shift(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

  void restore(const Snapshot& state) override;
  void advance(std::uint64_t count) override;
  void inject_fault(FaultInjection injection) override { first_.inject_fault(std::move(injection)); }
  [[nodiscard]] std::future<Snapshot> snapshot() override;
  [[nodiscard]] Health sync() override;
  bool change_length(LengthChange change) override;
  void release() override;
  [[nodiscard]] EngineInfo engine() const override { return first_.engine(); }

 private:
  void square(std::uint64_t count);

  const Exponent p_;
  const LucasOptions options_;

  LucasSequence first_;
  std::optional<LucasSequence> second_;
  Snapshot constants_;                         ///< The values that no iteration changes.
  std::shared_future<mpz_class> penultimate_;  ///< s(p-3), once the queue has passed it.
};

}  // namespace lehmer
