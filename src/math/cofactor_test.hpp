// The PRP test of a cofactor C = (2^p - 1) / F with residue types 1 to 4, as Prime95 defines them: type 1 is
// 3^(C-1) mod C, type 2 is 3^((C-1)/2) mod C, and types 3 and 4 are run and reported as 1 and 2.
//
// The power is computed modulo 2^p - 1 by the exponentiation of P-1's stage 1, under its Gerbicz-Li check. It is not a
// chain of plain squarings, so it has no proof. Type 5 is such a chain, and belongs to PrpTest.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "job/order.hpp"
#include "math/engine_job.hpp"

namespace lehmer {

/// An iteration is one bit of the power's exponent, from the top.
class CofactorTest final : public EngineJob {
 public:
  /// The order is valid, with known factors and a type from 1 to 4. `last_iteration` ends the run early; it is a
  /// std::invalid_argument if that exceeds the test's iteration count.
  CofactorTest(PrpOrder order, std::optional<std::uint64_t> last_iteration, EngineSource& engines);

  [[nodiscard]] bool is_strongly_checked() const override { return true; }
  [[nodiscard]] Snapshot first_state() const override;
  void check(const Snapshot& state) const override;
  [[nodiscard]] Phase phase(const Snapshot& /*state*/) const override { return {0, last_iteration_}; }
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

 private:
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) override;
  [[nodiscard]] mpz_class get_residue(const Snapshot& state) const;

  const PrpOrder order_;
  const ResidueType reported_type_;
  const mpz_class cofactor_;
  const std::shared_ptr<const mpz_class> power_exponent_;
  const std::uint64_t last_iteration_;
};

}  // namespace lehmer
