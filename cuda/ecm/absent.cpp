// What stands behind curves.hpp in a build without the CUDA Toolkit, where asking for the cards gives the reason.
#include "ecm/curves.hpp"

namespace lehmer::gpu {

std::vector<CurvePlan> curve_plans(const Card& /*card*/, const mpz_class& /*n*/, std::uint64_t /*curves*/) {
  cards();
  return {};
}

std::unique_ptr<CurveEngine> make_curve_engine(const Card& /*card*/, const mpz_class& /*n*/,
                                               const CurvePlan& /*plan*/) {
  cards();
  return nullptr;
}

}  // namespace lehmer::gpu
