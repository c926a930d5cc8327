// Sets P-1 up. Its bounds depend on the engine's memory, and the choice of engine on its bounds, so a first guess at
// the memory chooses the engine.
#include <fmt/core.h>

#include <stdexcept>

#include "app/setup.hpp"
#include "math/exponent.hpp"
#include "math/known_factors.hpp"
#include "math/pm1.hpp"
#include "math/pm1_state.hpp"
#include "work/job_run.hpp"

namespace lehmer {

void require_valid(const Pm1Order& order) {
  // The model that chooses both bounds holds for prime exponents only.
  if (order.p < 2 || (!order.b1 && !order.b2)) require_prime_exponent(order.p);
  pm1::require_bounds(order);
  require_known_factors(order.p, order.known_factors);
}

Setup set_up(const Pm1Order& order, const Workshop& workshop) {
  const pm1::StageTwoOptions options{.most_bytes = workshop.command.stage_two_bytes,
                                     .note = workshop.teller(),
                                     .may_wait = sign_of_life(workshop.context)};
  pm1::Bounds bounds = pm1::choose_bounds(order, pm1::kUsualBabies);
  Setup setup;
  EngineSource& engines =
      setup.keep(workshop.engines(order.p, static_cast<std::uint64_t>(pm1::cost_of(bounds, pm1::kUsualBabies))));
  if (bounds.b2 > bounds.b1 && (options.most_bytes || !order.b1 || !order.b2)) {
    const Room room = engines.make()->room();
    if (order.b2) options.require_room(room, order.p);  // Now, and not after stage 1.
    bounds = pm1::choose_bounds(order, options.most_babies(room));
  }
  setup.job = std::make_unique<Pm1>(order, bounds, options, engines);
  if (const RunPolicy& policy = workshop.context.policy; policy.inject_fault) {
    require_fault_by(number_of(setup.job->first_state(), pm1::kStageTwoEnd), policy);  // Slow for a large B1.
  }
  return setup;
}

}  // namespace lehmer
