// The driving thread owns all of the keeper's state. The second thread gets copies, and returns a Reading.
#include "work/state_keeper.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "job/blob_store.hpp"
#include "work/abandonable_scope.hpp"

namespace lehmer {

StateKeeper::StateKeeper(const Job& job, SavedStates start, Custody custody, const RunContext& context)
    : job_(job),
      custody_(std::move(custody)),
      observer_(context.observer),
      policy_(context.policy),
      good_(start.newest ? std::move(*start.newest) : first_checkpoint()),
      auditor_(job.audit(), std::move(start.audited)) {}

Checkpoint StateKeeper::first_checkpoint() const {
  const AbandonableScope scope;
  return {custody_.store != nullptr ? custody_.store->job() : "", job_.first_state(), {}, {}};
}

void StateKeeper::count(FaultKind kind) {
  ++good_.faults[kind];
  saved_ = false;
}

void StateKeeper::read(std::future<Snapshot> snapshot, const Step& step, const Progress& progress) {
  const auto run_time = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - epoch_);
  Reading blank{};
  blank.checkpoint.job = good_.job;
  blank.checkpoint.faults = good_.faults;
  blank.checkpoint.engine = job_.engine();
  blank.checkpoint.run_time = run_time;
  blank.checkpoint.state.values = findings_;
  blank.step = step;
  blank.progress = progress;
  blank.audited = unsaved_audited();
  reading_began_ = Clock::now();
  reading_patience_ = policy_.hang_time;
  reading_ = std::async(std::launch::async, &StateKeeper::complete, this, std::move(blank), std::move(snapshot),
                        policy_.copies_folder);
}

/// Runs on the second thread.
StateKeeper::Reading StateKeeper::complete(Reading reading, std::future<Snapshot> snapshot,
                                           const std::filesystem::path& copies_folder) const {
  Values findings = std::exchange(reading.checkpoint.state, snapshot.get()).values;
  reading.checkpoint.state.values.merge(findings);
  job_.check(reading.checkpoint.state);
  if (custody_.store != nullptr) custody_.store->require_claim();
  reading.wanted = custody_.is_wanted();
  try {
    if (reading.step.save) reading.backup_warning = write(reading.checkpoint, reading.audited, copies_folder);
  } catch (const std::system_error& error) {
    reading.save_error = error.what();
  }
  return reading;
}

bool StateKeeper::reading_ends(bool wait) {
  while (reading_.wait_for(wait ? Seconds(1) : Seconds::zero()) != std::future_status::ready) {
    if (const Seconds taken = Clock::now() - reading_began_; taken > reading_patience_) {
      reading_patience_ = 2 * taken;
      observer_.warn(
          fmt::format("The disk has not answered for {:.0f} seconds. Until it does, nothing past iteration {} is saved "
                      "or reported.",
                      taken.count(), good_.state.iteration));
    }
    if (!wait) return false;
  }
  return true;
}

void StateKeeper::collect(bool wait) {
  if (!is_reading() || !reading_ends(wait)) return;
  Reading reading = reading_.get();
  const bool written = reading.step.save && reading.save_error.empty();
  saved_ = written && reading.checkpoint.faults == good_.faults;
  if (written && reading.audited) saved_audited_ = reading.audited;
  reading.checkpoint.faults = std::move(good_.faults);
  good_ = std::move(reading.checkpoint);
  good_.state.values.insert(findings_.begin(), findings_.end());  // Some may have come during the reading.
  wanted_ = reading.wanted;

  reading.progress.shift = job_.shift(good_.state);
  // A stop may have cut the step short.
  if (reading.step.report && good_.state.iteration >= reading.step.end)
    observer_.report(reading.progress, job_.res64(good_.state));
  if (!reading.save_error.empty()) warn_of_failed_save(reading.save_error);
  if (!reading.backup_warning.empty()) observer_.warn(reading.backup_warning);
}

void StateKeeper::settle() {
  try {
    collect();
  } catch (const Fault& earlier) {
    count(earlier.kind());
  }
}

Auditor::State StateKeeper::unsaved_audited() const {
  return auditor_.passed() == saved_audited_ ? nullptr : auditor_.passed();
}

/// Returns a warning if only the backup failed, and else an empty string.
std::string StateKeeper::write(Checkpoint& checkpoint, const Auditor::State& audited,
                               const std::filesystem::path& copies_folder) const {
  if (custody_.store == nullptr) return {};
  // A checkpoint matters more than whatever else the job has stored.
  const auto free_some = [&] { return job_.free_some_disk(); };
  with_room([&] { custody_.store->save(checkpoint); }, free_some);
  if (audited) with_room([&] { custody_.store->save_audited(*audited); }, free_some);
  try {
    // A backup, which may be on another disk, is not worth a proof's residues.
    if (!copies_folder.empty()) custody_.store->save_backup(checkpoint, copies_folder);
  } catch (const std::system_error& error) {
    return fmt::format("The checkpoint is saved, but its backup failed: {}.", error.what());
  }
  return {};
}

void StateKeeper::save() {
  const Auditor::State audited = unsaved_audited();
  if (!saved_) {
    if (const std::string warning = write(good_, audited, policy_.copies_folder); !warning.empty())
      observer_.warn(warning);
  } else if (audited && custody_.store != nullptr) {
    custody_.store->save_audited(*audited);
  }
  saved_ = true;
  saved_audited_ = auditor_.passed();
}

void StateKeeper::try_to_save() {
  try {
    save();
  } catch (const std::system_error& error) {
    warn_of_failed_save(error.what());
  }
}

void StateKeeper::warn_of_failed_save(const std::string& reason) {
  observer_.warn(fmt::format("A save failed: {}. The earlier checkpoints stand.", reason));
}

/// The same iteration is not enough: a crash may have left an audit's findings in its own copy of the state alone.
bool StateKeeper::is_audited() const {
  return !auditor_.audit().run || (auditor_.passed() && auditor_.passed()->state == good_.state);
}

void StateKeeper::audit_good_state() {
  if (!is_audited() && !auditor_.is_busy()) auditor_.start(good_);
}

bool StateKeeper::hear_audit(Seconds patience) {
  const std::optional<Auditor::Verdict> verdict = auditor_.verdict(patience);
  if (!verdict) return true;
  const std::string& name = auditor_.audit().name;
  if (!verdict->findings.empty()) {
    if (const Snapshot& audited = auditor_.passed()->state; !job_.is_finished(audited)) {
      for (const auto& [key, value] : verdict->findings) good_.state.values[key] = findings_[key] = value;
      saved_ = false;
      observer_.note(job_.phase(audited).announcement);
      return true;
    }
    settle();
    saved_ = false;
    retreat();
    return false;
  }
  if (!verdict->fault) {
    // Cheap audits come with almost every report, and are not worth a line each.
    if (auditor_.audit().cost >= Seconds(10) && job_.phase(good_.state).name.empty()) {
      observer_.note(fmt::format("{} has passed the {} at iteration {}.", job_.subject(), name, verdict->iteration));
    }
    return true;
  }
  observer_.warn(fmt::format("{} has failed the {} at iteration {}: {}.", job_.subject(), name, verdict->iteration,
                             verdict->fault->what()));
  settle();
  count(verdict->fault->kind());
  retreat();
  return false;
}

void StateKeeper::retreat() {
  good_.state = auditor_.passed() ? auditor_.passed()->state : job_.first_state();
  try {
    if (custody_.store != nullptr) custody_.store->roll_back_to(good_);
    saved_audited_ = auditor_.passed();
  } catch (const std::system_error& error) {
    warn_of_failed_save(error.what());  // A later start from a bad state would fail its audit again.
  }
  try_to_save();
}

}  // namespace lehmer
