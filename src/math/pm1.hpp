// Pollard's P-1 as a job. A prime factor q of 2^p - 1 divides 3^E - 1 whenever q - 1 divides E. Stage 1 takes for E all
// prime powers up to B1, and stage 2 tries each prime up to B2 as one more factor of it.
//
// The stages are the job's phases. Its audit is the GCD that brings the factors out, so the card never waits for one.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "job/order.hpp"
#include "math/engine_job.hpp"
#include "math/pm1_bounds.hpp"
#include "math/pm1_stage_two.hpp"

namespace lehmer {

class Pm1 final : public EngineJob {
 public:
  /// The order is valid. The bounds are those of a new start; a saved state has its own. An order that names a B2 is
  /// carried out to it, and any other ends at its first factor.
  Pm1(Pm1Order order, pm1::Bounds bounds, pm1::StageTwoOptions options, EngineSource& engines);

  [[nodiscard]] Audit audit() const override;
  [[nodiscard]] bool is_strongly_checked() const override { return true; }

  [[nodiscard]] Snapshot first_state() const override;
  void check(const Snapshot& state) const override;
  [[nodiscard]] Phase phase(const Snapshot& state) const override;
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

 private:
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) override;
  /// That of stage 1, which is computed once.
  [[nodiscard]] std::shared_ptr<const mpz_class> exponent_for(std::uint64_t b1) const;

  const Pm1Order order_;
  const pm1::Bounds bounds_;
  const pm1::StageTwoOptions options_;

  mutable std::mutex mutex_;
  mutable std::uint64_t exponent_b1_ = 0;
  mutable std::shared_ptr<const mpz_class> exponent_;
};

}  // namespace lehmer
