// Moves a job from stage to stage.
#include "work/job_run.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include "job/blob_store.hpp"
#include "job/notation.hpp"
#include "work/resume.hpp"

namespace lehmer {
namespace {

/// How long a wait for an audit or a lock goes without a look at the stop flag.
constexpr Seconds kNap{0.1};
constexpr std::chrono::seconds kSaveRetryInterval{1};

}  // namespace

JobRun::JobRun(Job& job, JobHome home, RunContext context)
    : job_(job), home_(std::move(home)), context_(std::move(context)) {
  if (!context_.policy.inject_fault) store_.emplace(home_.folder, home_.name, home_.peer, home_.holds_claim);
}

template <class Action>
Stage JobRun::guarded(const Action& action) {
  try {
    action();
  } catch (const ClaimLost& loss) {
    context_.observer.warn(fmt::format("Dropping {}: {}.", job_.subject(), loss.what()));
    stage_ = Stage::kLost;
  }
  return stage_;
}

Stage JobRun::compute() {
  return guarded([&] {
    if (stage_ == Stage::kComputing && !runner_) resume();
    if (stage_ == Stage::kComputing) run();
    proceed({});
  });
}

Stage JobRun::tend() {
  return guarded([&] { proceed({}); });
}

Stage JobRun::complete() {
  while (compute() < Stage::kDone) {
    if (context_.stop) {
      if (stage_ != Stage::kDelivering) runner_->save();
      if (is_result_unsaved_) save_result();
      context_.observer.note("Stopped with the result still to come. The same command goes on from there.");
      return stage_ = Stage::kStopped;
    }
    context_.each_step();
    if (stage_ == Stage::kDelivering) std::this_thread::sleep_for(kNap);
    guarded([&] { proceed(kNap); });
  }
  return stage_;
}

std::uint64_t JobRun::res64() const { return job_.res64(runner_->good().state); }

void JobRun::resume() {
  std::optional<SavedStates> start = store_ ? find_start(job_, *store_, home_.peer.get(), context_) : SavedStates{};
  if (!start) {
    context_.observer.note("Stopped before the first iteration.");
    stage_ = Stage::kStopped;
    return;
  }
  // A job that has done its last iteration needs no card again.
  if (start->newest && job_.is_finished(start->newest->state)) stage_ = Stage::kAuditing;
  runner_ = std::make_unique<Runner>(job_, std::move(*start), std::nullopt,
                                     Custody{store_ ? &*store_ : nullptr, home_.is_wanted}, context_);
  lines_ = runner_->good().results;
  if (lines_.empty()) return;
  context_.observer.note(fmt::format("An earlier run finished {}, and left its result to deliver.", job_.subject()));
  conclude();
}

void JobRun::run() {
  if (runner_->run() || is_cancelled_with_factor()) {
    stage_ = Stage::kAuditing;
    if (const Audit audit = job_.audit(); audit.cost >= Seconds(2) && !runner_->is_audited()) {
      context_.observer.note(fmt::format("The result of {} follows its closing {}.", job_.subject(), audit.name));
    }
  } else if (context_.stop) {
    stage_ = Stage::kStopped;
    context_.observer.note(fmt::format("Stopped at iteration {}.{}", runner_->good().state.iteration,
                                       store_ ? " The same command resumes there." : ""));
  } else {
    give_way();
  }
}

bool JobRun::is_cancelled_with_factor() const {
  const Checkpoint& good = runner_->good();
  return home_.accepts_partial_result() && job_.conclude(good.state, good.faults).factor_found;
}

void JobRun::give_way() {
  stage_ = Stage::kWithdrawn;
  context_.observer.note(
      fmt::format("{} {}. Its checkpoint at iteration {} is kept.", job_.subject(),
                  context_.policy.give_way ? "gives way to more urgent work" : "is no longer asked for",
                  runner_->good().state.iteration));
}

void JobRun::proceed(Seconds patience) {
  if (stage_ == Stage::kAuditing) {
    const Closing closing = runner_->close(patience);
    if (closing == Closing::kMoreWork) stage_ = Stage::kComputing;
    if (closing == Closing::kPassed) conclude();
  }
  if (stage_ == Stage::kDelivering) deliver();
}

void JobRun::conclude() {
  // The verdict is shown before the disk is touched, so that a full one cannot hide it.
  const Checkpoint& good = runner_->good();
  result_ = job_.conclude(good.state, good.faults);
  context_.observer.note(result_.summary);
  report_injected_fault(good, runner_->has_injected_fault(), context_);
  if (lines_.empty()) {
    lines_ = {home_.result_line(result_, good.engine)};
    is_result_unsaved_ = store_.has_value();
  }
  stage_ = Stage::kDelivering;
}

void JobRun::save_result() {
  Checkpoint last = runner_->good();
  last.results = lines_;
  if (store_) with_room([&] { store_->save(last); }, [&] { return job_.free_some_disk(); });
  is_result_unsaved_ = false;
}

bool JobRun::try_save_result() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_save_time_.value_or(now)) return false;
  try {
    save_result();
    return true;
  } catch (const std::system_error& error) {
    if (!home_.retries_on_full_disk || !is_disk_full(error)) throw;
    if (!next_save_time_) {
      context_.observer.warn(
          fmt::format("The result of {} is not saved yet: {}. The write is retried until it succeeds.", job_.subject(),
                      error.what()));
    }
    next_save_time_ = now + kSaveRetryInterval;
    return false;
  }
}

void JobRun::deliver() {
  if (is_result_unsaved_ && !try_save_result()) return;
  if (store_) {
    store_->require_claim();
    if (!home_.deliver(lines_)) return;
  }
  Observer& observer = context_.observer;
  if (!std::exchange(is_result_reported_, true)) {
    for (const std::string& line : lines_) observer.result(line);
  }
  if (store_) clear_away(*store_, result_.discovery ? home_.folder / evidence_folder(job_.exponent()) : "", observer);
  if (!result_.advice.empty()) observer.note(result_.advice);
  stage_ = Stage::kDone;
}

void clear_away(const CheckpointStore& store, const std::filesystem::path& evidence, Observer& observer) {
  if (evidence.empty()) return store.remove();
  store.move_to(evidence);
  observer.note(fmt::format("Its last checkpoints are kept in {}.", evidence.string()));
}

std::filesystem::path evidence_folder(Exponent p) { return std::filesystem::path("primes") / std::to_string(p); }

RunOutcome run_unsaved(Job& job, std::optional<std::uint64_t> last_iteration, const RunContext& context) {
  Runner runner(job, {}, last_iteration, {}, context);
  Closing closing = Closing::kMoreWork;
  while (closing == Closing::kMoreWork && runner.run()) {
    closing = job.audit().conclusive ? Closing::kPending : Closing::kPassed;
    while (closing == Closing::kPending && !context.stop) closing = runner.close(kNap);
  }
  const bool finished = closing == Closing::kPassed;
  if (!finished) context.observer.note(fmt::format("Stopped at iteration {}.", runner.good().state.iteration));
  return {runner.good(), finished, runner.max_roundoff(), runner.per_iteration(), runner.has_injected_fault()};
}

RunOutcome run_trial(Job& job, std::uint64_t iterations, const RunContext& context) {
  require_fault_by(iterations, context.policy);
  RunOutcome outcome = run_unsaved(job, iterations, context);
  if (!outcome.finished) return outcome;
  const Snapshot& state = outcome.good.state;
  context.observer.note(fmt::format("After {} iterations: res64 {}, round-off at most {:.4f}, {:.2f} us an iteration.",
                                    iterations, res64_text(job.res64(state)), outcome.max_roundoff,
                                    std::chrono::duration<double, std::micro>(outcome.per_iteration).count()));
  report_injected_fault(outcome.good, outcome.fault_injected, context);
  return outcome;
}

void require_fault_by(std::uint64_t last_iteration, const RunPolicy& policy) {
  if (policy.inject_fault > last_iteration) {
    throw std::invalid_argument(
        fmt::format("--inject-fault {} is past the last iteration, {}", *policy.inject_fault, last_iteration));
  }
}

void report_injected_fault(const Checkpoint& last, bool injected, const RunContext& context) {
  if (!context.policy.inject_fault) return;
  if (!injected) {
    return context.observer.note(fmt::format(
        "No fault was injected: the job ended at iteration {}, and no operation after iteration {} had the site '{}'.",
        last.state.iteration, *context.policy.inject_fault, get_site_name(context.policy.fault_site)));
  }
  context.observer.note(last.faults.empty()
                            ? "No check caught the injected fault: compare the result with that of a run without it."
                            : "The injected fault was caught, and the work was done again.");
}

void require_res64(std::uint64_t actual, std::uint64_t expected, Observer& observer) {
  if (actual != expected) {
    throw std::runtime_error(fmt::format("the res64 is {}, not the expected {}: one of the two tests is wrong",
                                         res64_text(actual), res64_text(expected)));
  }
  observer.note("The res64 is the expected one.");
}

}  // namespace lehmer
