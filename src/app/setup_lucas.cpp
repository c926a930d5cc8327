// Sets a Lucas-Lehmer test up, on one engine or two.
#include "app/chosen_engines.hpp"
#include "app/setup.hpp"
#include "math/exponent.hpp"
#include "math/lucas_lehmer.hpp"
#include "storage/cudalucas_format.hpp"
#include "work/job_run.hpp"

namespace lehmer {

void require_valid(const LucasOrder& order) {
  require_prime_exponent(order.p);
  if (order.shift) require_shift(order.p, *order.shift);
}

Setup set_up(const LucasOrder& order, const Workshop& workshop) {
  const Command& command = workshop.command;
  const std::uint64_t iterations = workshop.trial_iterations.value_or(order.p);
  require_fault_by(workshop.trial_iterations.value_or(order.p - 2), workshop.context.policy);
  Setup setup;
  LucasOptions options{.shift = order.shift, .checked = command.checked};
  std::unique_ptr<EngineSource> engines;
  if (command.double_check && !order.second_test) {
    const auto [first, second] = choose_two_engines(command.engine, order.p, iterations, workshop.door);
    workshop.mind_display(first.card);
    engines = std::make_unique<ChosenEngines>(first, order.p, workshop.door, &workshop.context.observer);
    options.second_engines = &setup.keep(std::make_unique<ChosenEngines>(second, order.p, workshop.door, nullptr));
  } else {
    engines = workshop.engines(order.p, iterations);
  }
  auto job = std::make_unique<LucasLehmer>(order.p, options, setup.keep(std::move(engines)));
  setup.peer = cudalucas_format(*job);
  setup.job = std::move(job);
  return setup;
}

}  // namespace lehmer
