// Sets trial factoring up, on a card or on the CPU.
#include "app/setup.hpp"
#include "math/trial_factoring.hpp"
#include "storage/mfaktc_format.hpp"
#include "trial/trial.hpp"

namespace lehmer {
namespace {

/// Before the sieve, on one core.
constexpr double kCpuCandidatesPerSecond = 1e7;

}  // namespace

void require_valid(const TrialOrder& order) { require_trial_order(order); }

Setup set_up(const TrialOrder& order, const Workshop& workshop) {
  const double candidates = static_cast<double>(trial::rows_of(order).count()) * trial::kLiveClasses;
  const std::optional<gpu::Card> card = workshop.card(Seconds(candidates / kCpuCandidatesPerSecond));
  auto job = std::make_unique<TrialFactoring>(
      order, workshop.command.after_factor == AfterFactor::kFinishClass,
      [card] { return card ? gpu::make_trial_engine(*card) : trial::make_cpu_engine(); }, workshop.teller());
  Setup setup;
  setup.peer = mfaktc_format(*job);
  setup.job = std::move(job);
  return setup;
}

}  // namespace lehmer
