// PrimeNet's certification of a proof: so many squarings of a residue that it supplies, and a hash of the outcome.
#pragma once

#include <memory>
#include <string>

#include "job/order.hpp"
#include "math/engine_job.hpp"

namespace lehmer {

class Certification final : public EngineJob {
 public:
  /// 0 < start < 2^p - 1.
  Certification(const CertOrder& order, mpz_class start, EngineSource& engines);

  [[nodiscard]] bool has_costly_snapshots() const override { return true; }
  [[nodiscard]] Snapshot first_state() const override { return first_; }
  /// A state that began from another start fails too.
  void check(const Snapshot& state) const override;
  [[nodiscard]] Phase phase(const Snapshot& /*state*/) const override { return {0, squarings_}; }
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

 private:
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) override;

  std::uint64_t squarings_;
  Snapshot first_;
};

}  // namespace lehmer
