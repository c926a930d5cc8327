// The runner's loop, and its answers to faults.
#include "work/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "job/notation.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

/// A polite step lasts at most this long, and the card then rests for this share of it.
constexpr Seconds kPoliteStep{0.02};
constexpr double kPoliteRest = 0.1;

}  // namespace

Runner::Runner(Job& job, SavedStates start, std::optional<std::uint64_t> last_iteration, Custody custody,
               const RunContext& context)
    : job_(job),
      context_(context),
      last_iteration_(last_iteration),
      keeper_(job, std::move(start), std::move(custody), context) {}

bool Runner::is_finished() const {
  return last_iteration_ ? good().state.iteration == *last_iteration_ : job_.is_finished(good().state);
}

std::uint64_t Runner::next_pause() const { return last_iteration_.value_or(phase_.pause.value_or(phase_.last)); }

/// Every call that may wait for the engine goes through here. `call` must not use the keeper.
template <class Call>
auto Runner::on_card(const Call& call, bool is_set_up) {
  if (is_cpu_worker()) {
    const StopWatchdog::InterruptibleScope scope(stop_watchdog_);
    return call();
  }
  // The first step of an engine loads its kernels.
  const Seconds pace = is_set_up ? Seconds::zero() : pacer_.recent();
  const DeviceWatch watch(pace > Seconds::zero() ? context_.policy.hang_time + 10 * pace : DeviceWatch::kSetUpTime);
  return call();
}

bool Runner::run() {
  const std::jthread watchdog_thread = stop_watchdog_.start_thread(context_.stop, [this] { save_interrupted_run(); });
  try {
    compute_through_faults();
  } catch (const std::exception&) {
    rescue();
    throw;
  }
  const bool finished = is_finished();
  on_card([&] { job_.release(); });
  // A finished job has more to do, which a full disk need not keep it from.
  if (finished) {
    keeper_.try_to_save();
  } else {
    keeper_.save();
  }
  return finished;
}

Closing Runner::close(Seconds patience) {
  keeper_.audit_good_state();
  if (!keeper_.hear_audit(patience) && !is_finished()) {
    prepare_retry_of_audit();
    return Closing::kMoreWork;
  }
  return keeper_.is_audited() ? Closing::kPassed : Closing::kPending;
}

void Runner::compute_through_faults() {
  count_restarts();
  for (;;) {
    try {
      restore();
      compute();
      return;
    } catch (const Fault& fault) {
      keeper_.settle();
      count(fault);
      if (is_halted()) return;
      prepare_retry(faults_in_a_row_, fault.what());
    }
  }
}

/// Ends with the job's own state as the good one, or with a finished one.
void Runner::compute() {
  RunPolicy& policy = context_.policy;
  for (;;) {
    if (!fault_armed_ && policy.inject_fault == iteration_) arm_fault();
    if (is_halted() || iteration_ == next_pause()) {
      catch_up();
      if (is_halted() || is_finished()) return;
      move_on();
      continue;
    }
    if (const auto change = std::exchange(policy.length_change, std::nullopt)) change_length(*change);
    step();
    if (job_.has_news()) {
      catch_up();
      keeper_.try_to_save();
      if (!is_finished() && job_.phase(good().state).first != phase_.first) restore();
    }
    const bool on_course = keeper_.hear_audit();
    if (is_finished()) return keeper_.settle();
    if (!on_course) {
      prepare_retry_of_audit();
      restore();
    }
  }
}

void Runner::arm_fault() {
  fault_armed_ = true;
  const FaultSite site = context_.policy.fault_site;
  const auto on_injected = [this, site, iteration = iteration_] {
    fault_injected_ = true;
    context_.observer.note(
        fmt::format("Injected a fault at the site '{}' after iteration {}.", get_site_name(site), iteration));
  };
  // Most jobs import only when they are restored.
  const bool restores = site == FaultSite::kImportedResidue && iteration_ < next_pause();
  if (restores) catch_up();
  on_card([&] { job_.inject_fault({site, iteration_, on_injected}); });
  if (restores) restore();
}

void Runner::step() {
  const RunPolicy& policy = context_.policy;
  const bool polite = policy.polite_iterations > 0;
  const std::uint64_t limit =
      std::min(next_pause(), fault_armed_ ? UINT64_MAX : policy.inject_fault.value_or(UINT64_MAX));
  const Step step = timetable_.plan(iteration_, limit, pacer_);
  const std::uint64_t count = step.end - iteration_;
  on_card([&] { job_.advance(count); });
  iteration_ = step.end;

  context_.each_step();
  keeper_.collect(/*wait=*/step.insist);
  if (keeper_.auditor().is_due(good().state.iteration, pacer_.recent(), policy.audit_share)) keeper_.audit_good_state();

  // While the second thread is busy, as with a slow disk, readings are skipped rather than waited for.
  const bool reads = step.read && iteration_ < next_pause() && !keeper_.is_reading() && !is_finished();
  std::future<Snapshot> snapshot = reads ? on_card([&] { return job_.snapshot(); }) : std::future<Snapshot>();
  sync();
  DeviceWatch::card_works();
  if (polite) std::this_thread::sleep_for(kPoliteRest * std::min<Seconds>(Clock::now() - step_began_, kPoliteStep));

  const Clock::time_point now = Clock::now();
  pacer_.record(count, now - std::exchange(step_began_, now),
                polite ? std::min(policy.step_time, kPoliteStep) : policy.step_time);
  context_.observer.step(progress());
  if (reads) read(std::move(snapshot), step);
}

/// Makes the job's own state the good one.
void Runner::catch_up() {
  keeper_.collect();
  if ((good().state.iteration == iteration_ || is_finished()) && !good().engine.name.empty()) return;
  std::future<Snapshot> snapshot = on_card([&] { return job_.snapshot(); });
  sync();
  // Pauses may come many times a second, and count as readings like any other.
  const bool pause = iteration_ == phase_.pause && !is_halted();
  read(std::move(snapshot),
       pause ? timetable_.plan_pause(iteration_) : Step{.end = iteration_, .read = true, .report = true});
  keeper_.collect();
}

/// From a pause or the end of a phase.
void Runner::move_on() {
  if (iteration_ == phase_.last) {
    keeper_.try_to_save();
    keeper_.audit_good_state();
  }
  restore();
}

void Runner::change_length(LengthChange change) {
  catch_up();
  if (on_card([&] { return job_.change_length(change); })) {
    restore();
  } else {
    context_.observer.note(fmt::format("There is no {} length for {}.",
                                       change == LengthChange::kLonger ? "longer" : "shorter", job_.subject()));
  }
}

/// Takes the job to the good state.
void Runner::restore() {
  const Snapshot& state = good().state;
  const EngineInfo before = job_.engine();
  on_card([&] { job_.restore(state); }, /*is_set_up=*/true);
  const bool back = state.iteration < iteration_;
  iteration_ = state.iteration;
  const std::string engine = engine_text(job_.engine());
  const bool moved = job_.engine() != before;
  const Phase left = std::exchange(phase_, job_.phase(state));
  const bool new_phase = !announced_ || phase_.first != left.first;
  if (moved || new_phase) pacer_ = Pacer();

  Observer& observer = context_.observer;
  if (!std::exchange(announced_, true)) {
    observer.note(fmt::format("{}, on {}{}.", job_.describe(state), engine,
                              iteration_ > 0 ? fmt::format(", resumed at iteration {}", iteration_) : ""));
    observer.note(job_.describe_checks(state));
    timetable_.restart();
  } else if (back || moved) {
    observer.note(fmt::format("Going {} iteration {}{}.", back ? "back to" : "on from", iteration_,
                              moved ? ", now on " + engine : ""));
  }
  if (new_phase && !phase_.announcement.empty()) observer.note(phase_.announcement);
  step_began_ = Clock::now();
}

/// Waits for the queue, and throws Fault unless all of it can be trusted.
void Runner::sync() {
  const Health health = on_card([&] { return job_.sync(); });
  if (health.invalid) throw Fault(FaultKind::kInvalidWord, "the transform gave a word that is no valid number");
  const double limit = context_.policy.roundoff_limit;
  const bool within_limit = health.max_roundoff <= limit;  // False for a NaN too.
  if (!within_limit) {
    throw Fault(FaultKind::kRoundoff,
                fmt::format("the round-off was {:.4f}, over the limit of {}", health.max_roundoff, limit));
  }
  if (health.checksum_mismatch) throw Fault(FaultKind::kChecksum, "the result of an operation has the wrong checksum");
  recent_roundoff_ = std::max(recent_roundoff_, health.max_roundoff);
  max_roundoff_ = std::max(max_roundoff_, health.max_roundoff);
}

void Runner::read(std::future<Snapshot> snapshot, const Step& step) {
  keeper_.read(std::move(snapshot), step, progress());
  timetable_.record(step);
  if (step.report) recent_roundoff_ = 0;
}

Progress Runner::progress() const {
  std::uint64_t faults = 0;
  for (const auto& [kind, count] : good().faults) faults += count;
  return {.exponent = job_.exponent(),
          .iteration = iteration_ - phase_.first,
          .last_iteration = last_iteration_.value_or(phase_.last) - phase_.first,
          .max_roundoff = recent_roundoff_,
          .per_iteration = pacer_.recent(),
          .length = job_.engine().length,
          .subject = job_.subject(),
          .phase = phase_,
          .engine = job_.engine().name,
          .faults = faults};
}

/// They are saved at once, since this worker may last no longer than the one before.
void Runner::count_restarts() {
  const int restarts = take_uncounted_restarts();
  if (restarts == 0 || context_.policy.inject_fault) return;  // There, any count means that the fault was caught.
  for (int i = 0; i < restarts; ++i) keeper_.count(FaultKind::kRestart);
  keeper_.try_to_save();
}

void Runner::count(const Fault& fault) {
  if (good().state.iteration >= fault_iteration_) faults_in_a_row_ = 0;
  if (faults_in_a_row_++ == 0) fault_iteration_ = std::max(iteration_, good().state.iteration + 1);
  const bool repeated = fault.kind() == FaultKind::kRoundoff && faults_in_a_row_ > 1;
  timetable_.record_fault();
  keeper_.count(repeated ? FaultKind::kRepeatedRoundoff : fault.kind());
  context_.observer.warn(fmt::format("Fault by iteration {}: {}.", iteration_, fault.what()));
}

/// A fault that a retry cures was the card's. One that comes back may be the length's.
void Runner::prepare_retry(int failures, const std::string& reason) {
  if (failures >= context_.policy.max_faults) {
    throw std::runtime_error(fmt::format("gave up on {} after {} faults in a row on {}: {}", job_.subject(), failures,
                                         engine_text(job_.engine()), reason));
  }
  on_card([&] {
    if (failures > 1) job_.change_length(LengthChange::kLonger);
    // A new engine has none of the old one's queue, and uploads its tables again: the fault may be in those.
    job_.release();
  });
}

void Runner::prepare_retry_of_audit() {
  prepare_retry(keeper_.auditor().failures(), "it fails its " + keeper_.auditor().audit().name);
}

/// Keeps what can be kept of a run that is about to fail, without hiding why it fails.
void Runner::rescue() {
  try {
    keeper_.settle();
    keeper_.try_to_save();
  } catch (const ClaimLost&) {
    return;  // There is nothing left to keep.
  } catch (const std::exception& error) {
    context_.observer.warn(fmt::format("The latest state is lost: {}.", error.what()));
    keeper_.try_to_save();
  }
  on_card([&] { job_.release(); });
}

/// Runs on the watchdog's thread, while the job is inside a call that will be abandoned.
void Runner::save_interrupted_run() {
  keeper_.settle();
  keeper_.save();
  context_.observer.note(fmt::format("Stopped at iteration {}, the last that was checked.", good().state.iteration));
}

}  // namespace lehmer
