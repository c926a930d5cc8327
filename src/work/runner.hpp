// The one loop that steps, reads back, saves, stops and retries any job.
//
// A step queues about 0.2 s of iterations, does the host's chores, and sleeps until the iterations are done. Now and
// then it also queues a snapshot, which goes to the StateKeeper only if every sync up to the one after it was healthy.
// At a pause or the end of a phase, the state is read, and the job is restored from it.
// After a fault the job goes back to the keeper's good state, and after a failed audit to its audited one. What comes
// back is tried on a longer length, and in the end given up.
#pragma once

#include <cstdint>
#include <optional>

#include "job/job.hpp"
#include "storage/checkpoint_store.hpp"
#include "work/pacer.hpp"
#include "work/policy.hpp"
#include "work/state_keeper.hpp"
#include "work/stop_watchdog.hpp"
#include "work/timetable.hpp"

namespace lehmer {

enum class Closing : std::uint8_t { kPending, kPassed, kMoreWork };

class Runner {
 public:
  /// With a `last_iteration`, the run ends there, whatever the job's own end.
  Runner(Job& job, SavedStates start, std::optional<std::uint64_t> last_iteration, Custody custody,
         const RunContext& context);

  /// Computes until the last iteration, for which it returns true, or a stop, or until the job is no longer wanted. It
  /// saves the good state and frees the card, also if it throws because faults persist or the device fails.
  [[nodiscard]] bool run();
  /// After the last iteration: sees to the closing audit, and waits for it no longer than `patience`. If it has failed,
  /// or has found more to do, run() must follow.
  [[nodiscard]] Closing close(Seconds patience);

  /// Saves the good state, unless it is on the disk. Throws if that fails.
  void save() { keeper_.save(); }

  [[nodiscard]] const Checkpoint& good() const { return keeper_.good(); }
  [[nodiscard]] bool is_audited() const { return keeper_.is_audited(); }
  [[nodiscard]] bool has_injected_fault() const { return fault_injected_; }
  /// Of the steps that passed.
  [[nodiscard]] double max_roundoff() const { return max_roundoff_; }
  /// Wall time, without set-up and warm-up.
  [[nodiscard]] Seconds per_iteration() const { return pacer_.steady(); }

 private:
  [[nodiscard]] bool is_halted() const { return context_.stop || context_.policy.give_way || !keeper_.is_wanted(); }
  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] std::uint64_t next_pause() const;
  void compute_through_faults();
  void compute();
  void arm_fault();
  void step();
  void catch_up();
  void move_on();
  void change_length(LengthChange change);

  template <class Call>
  auto on_card(const Call& call, bool is_set_up = false);
  void restore();
  void sync();
  void read(std::future<Snapshot> snapshot, const Step& step);
  [[nodiscard]] Progress progress() const;

  void count_restarts();
  void count(const Fault& fault);
  void prepare_retry(int failures, const std::string& reason);
  void prepare_retry_of_audit();
  void rescue();
  void save_interrupted_run();

  Job& job_;
  const RunContext context_;
  const std::optional<std::uint64_t> last_iteration_;

  std::uint64_t iteration_ = 0;  ///< Where the job's queue ends.
  Phase phase_;                  ///< Of the latest restore().
  bool announced_ = false;
  bool fault_armed_ = false;
  bool fault_injected_ = false;
  int faults_in_a_row_ = 0;
  std::uint64_t fault_iteration_ = 0;  ///< Where the first of them was seen.
  double recent_roundoff_ = 0;
  double max_roundoff_ = 0;

  StopWatchdog stop_watchdog_;
  Pacer pacer_;
  Clock::time_point step_began_;
  Timetable timetable_{context_.policy, job_.has_costly_snapshots()};
  StateKeeper keeper_;
};

}  // namespace lehmer
