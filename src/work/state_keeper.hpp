// The states that a run can go back to, in memory and on the disk.
//
// The *good* state is the newest that was read back whole and passed the job's check. The *audited* state is the newest
// that also passed an audit. A second thread decodes, checks and saves each snapshot, and a third audits, while the
// thread that drives the job, which alone calls this class, goes on.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <string>

#include "job/job.hpp"
#include "storage/checkpoint_store.hpp"
#include "work/auditor.hpp"
#include "work/policy.hpp"
#include "work/timetable.hpp"

namespace lehmer {

/// Where a run's states go. By default, nowhere.
struct Custody {
  CheckpointStore* store = nullptr;
  /// Asked on the second thread, at each reading.
  std::function<bool()> is_wanted = [] { return true; };
};

class StateKeeper {
 public:
  /// With no state in `start`, the job's first one is the good one.
  StateKeeper(const Job& job, SavedStates start, Custody custody, const RunContext& context);

  [[nodiscard]] const Checkpoint& good() const { return good_; }
  /// As of the last reading.
  [[nodiscard]] bool is_wanted() const { return wanted_; }
  void count(FaultKind kind);

  /// Begins a reading, of a snapshot that a healthy sync has followed. None may be under way.
  void read(std::future<Snapshot> snapshot, const Step& step, const Progress& progress);
  [[nodiscard]] bool is_reading() const { return reading_.valid(); }
  /// Makes the reading under way, if any, the good state, provided that it is over or `wait` is set. Throws Fault if it
  /// failed its check. One that outlasts the policy's hang time gets a warning, and another whenever its time doubles.
  void collect(bool wait = true);
  /// As collect(), after a fault: the reading is from before it, and may still be good. If not, that is counted.
  void settle();

  /// Saves the good state and the audited one, unless they are on the disk.
  void save();
  /// The same, but a failure is only a warning.
  void try_to_save();

  [[nodiscard]] const Auditor& auditor() const { return auditor_; }
  [[nodiscard]] bool is_audited() const;
  /// Unless it needs none, or an audit is running.
  void audit_good_state();
  /// Takes the verdict of the running audit, if it comes within `patience`. False if it has failed or has found
  /// something that ends the job: the audited state is then the good one, on the disk too.
  [[nodiscard]] bool hear_audit(Seconds patience = {});

 private:
  struct Reading {
    Checkpoint checkpoint;
    Step step;
    Progress progress;
    Auditor::State audited;  ///< To be saved too.
    bool wanted = true;
    std::string save_error;
    std::string backup_warning;
  };

  [[nodiscard]] Checkpoint first_checkpoint() const;
  [[nodiscard]] Reading complete(Reading reading, std::future<Snapshot> snapshot,
                                 const std::filesystem::path& copies_folder) const;
  [[nodiscard]] std::string write(Checkpoint& checkpoint, const Auditor::State& audited,
                                  const std::filesystem::path& copies_folder) const;

  [[nodiscard]] Auditor::State unsaved_audited() const;
  [[nodiscard]] bool reading_ends(bool wait);
  void warn_of_failed_save(const std::string& reason);
  void retreat();

  const Job& job_;
  const Custody custody_;
  Observer& observer_;
  const RunPolicy& policy_;

  Checkpoint good_;
  bool saved_ = true;
  bool wanted_ = true;
  Values findings_;  ///< Of audits after which the job has gone on. Its own snapshots lack them.
  Auditor auditor_;
  Auditor::State saved_audited_ = auditor_.passed();
  /// When the job would have begun, had it never stopped.
  Clock::time_point epoch_ = Clock::now() - good_.run_time;

  Clock::time_point reading_began_;
  Seconds reading_patience_{};
  std::future<Reading> reading_;  ///< Last, so that its thread has ended before the other members go.
};

}  // namespace lehmer
