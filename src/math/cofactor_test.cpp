// A state is one value: 3 to the power of the exponent's leading bits, modulo 2^p - 1.
#include "math/cofactor_test.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "engine/bits.hpp"
#include "engine/mersenne.hpp"
#include "math/known_factors.hpp"
#include "math/pm1_stage_one.hpp"
#include "math/pm1_state.hpp"
#include "math/prp_residues.hpp"
#include "math/prp_result.hpp"

namespace lehmer {

CofactorTest::CofactorTest(PrpOrder order, std::optional<std::uint64_t> last_iteration, EngineSource& engines)
    : EngineJob(order.p, engines),
      order_(std::move(order)),
      reported_type_(is_strong(order_.type) ? ResidueType::kStrong : ResidueType::kFermat),
      cofactor_(mersenne(order_.p) / product_of(order_.known_factors)),
      power_exponent_(std::make_shared<mpz_class>((cofactor_ - 1) / (is_strong(order_.type) ? 2 : 1))),
      last_iteration_(last_iteration.value_or(bit_length(*power_exponent_))) {
  if (last_iteration_ > bit_length(*power_exponent_)) {
    throw std::invalid_argument(
        fmt::format("--iterations {} is past the last iteration, {}", last_iteration_, bit_length(*power_exponent_)));
  }
}

Snapshot CofactorTest::first_state() const { return {0, {{pm1::kPower, 1}}}; }

void CofactorTest::check(const Snapshot& state) const {
  if (state.iteration > last_iteration_) throw Fault(FaultKind::kImpossibleState, "it is past the last iteration");
  if (residue_of(state, pm1::kPower, order_.p) == 0) throw Fault(FaultKind::kImpossibleState, "the residue is 0");
}

std::string CofactorTest::describe(const Snapshot& /*state*/) const {
  return fmt::format("PRP test of the cofactor of {}, with residue type {}", subject(),
                     static_cast<int>(reported_type_));
}

std::string CofactorTest::describe_checks(const Snapshot& /*state*/) const {
  return "Gerbicz-Li checks cover every iteration. This residue type of a cofactor has no proof.";
}

mpz_class CofactorTest::get_residue(const Snapshot& state) const { return state.values.at(pm1::kPower) % cofactor_; }

std::uint64_t CofactorTest::res64(const Snapshot& state) const { return lehmer::res64(get_residue(state)); }

Result CofactorTest::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const mpz_class residue = get_residue(state);
  const bool is_prime = residue == 1 || (is_strong(reported_type_) && residue == cofactor_ - 1);
  return make_prp_result(order_, reported_type_, residue, is_prime, faults);
}

std::unique_ptr<Computation> CofactorTest::take_up(Engine& engine, const Snapshot& state) {
  return pm1::take_up_stage_one(engine, state, power_exponent_);
}

}  // namespace lehmer
