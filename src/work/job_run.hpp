// A job's life around the runner: resumed, computed, audited, and finished exactly once.
//
// Only compute() needs the card. It returns after the last iteration, so that the next job can start while the closing
// audit runs or the result waits for a lock, and tend() does the rest in calls that never wait.
//
// Finishing takes three steps: the exact result line is saved in a checkpoint; it is delivered; the checkpoints go, the
// newest last. After a crash anywhere among them, the next start finds either an unfinished job and no result, or that
// line, and does what is left.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/peer_format.hpp"
#include "work/policy.hpp"
#include "work/runner.hpp"

namespace lehmer {

/// Where a job keeps its state, and whom it answers to.
struct JobHome {
  std::filesystem::path folder;
  std::string name;  ///< The job_name() of its order.
  /// Another program's checkpoints, to resume from and to keep current.
  std::shared_ptr<const PeerFormat> peer;

  /// The exact line for the results file. Asked once.
  std::function<std::string(const Result&, const EngineInfo&)> result_line;
  /// Puts the lines on the disk, unless they are there already, and removes the work line. False, at once, if it would
  /// have to wait: it is then called again with the same lines, maybe by a later process.
  std::function<bool(const std::vector<std::string>& lines)> deliver;

  // These two are called from any thread, but from one at a time.

  /// Asked before each change to the folder. Once it is false, the job touches nothing more.
  std::function<bool()> holds_claim = [] { return true; };
  /// Asked whenever the state is read back. Once it is false, the job saves and gives way.
  std::function<bool()> is_wanted = [] { return true; };

  /// Whether the job is cancelled for good, and Job::conclude() accepts an unfinished state. It then reports its
  /// factors.
  std::function<bool()> accepts_partial_result = [] { return false; };
  /// Whether a result that a full disk keeps from being saved is retried, instead of ending the run with an error.
  bool retries_on_full_disk = false;
};

enum class Stage : std::uint8_t {
  kComputing,   ///< Call compute(). A failed closing audit leads back here.
  kAuditing,    ///< Call tend().
  kDelivering,  ///< Call tend(). The result is in the checkpoint, or waits for disk space.
  kDone,
  kStopped,    ///< By RunContext::stop. The state is saved.
  kWithdrawn,  ///< No longer wanted, or not just now. The state is saved.
  kLost,       ///< Another has the claim.
};

/// One thread calls it. It may be dropped at any stage with nothing lost, and an audit in progress is then abandoned.
class JobRun {
 public:
  /// Touches nothing yet. The job, and what the context refers to, must outlive it.
  JobRun(Job& job, JobHome home, RunContext context);

  [[nodiscard]] Stage stage() const { return stage_; }

  /// Resumes from the best state in the folder, and runs until the stage changes; the card is then free. Throws
  /// std::invalid_argument if the job contradicts its checkpoint, and other exceptions for failures.
  Stage compute();
  /// Does what can be done without the card and without waiting. Cheap while the audit runs.
  Stage tend();
  /// Both of those, and sleeps between them, until the stage is kDone or a later one.
  Stage complete();

  /// Of the last state.
  [[nodiscard]] std::uint64_t res64() const;

 private:
  template <class Action>
  Stage guarded(const Action& action);
  void resume();
  void run();
  [[nodiscard]] bool is_cancelled_with_factor() const;
  void give_way();
  void proceed(Seconds patience);
  void conclude();
  void save_result();
  [[nodiscard]] bool try_save_result();
  void deliver();

  Job& job_;
  JobHome home_;
  RunContext context_;
  std::optional<CheckpointStore> store_;  ///< None where a fault is injected.
  std::unique_ptr<Runner> runner_;
  Stage stage_ = Stage::kComputing;
  std::vector<std::string> lines_;
  Result result_;
  bool is_result_unsaved_ = false;
  bool is_result_reported_ = false;
  std::optional<std::chrono::steady_clock::time_point> next_save_time_;  ///< Set once a save of the result has failed.
};

struct RunOutcome {
  Checkpoint good;
  bool finished = false;
  double max_roundoff = 0;  ///< Of the steps that passed.
  Seconds per_iteration{};  ///< Wall time, without set-up and warm-up.
  bool fault_injected = false;
};

/// Runs the first `iterations` of the job in the same loop, and tells their residue and speed. Touches no file, and
/// waits for a closing audit only if that is conclusive.
RunOutcome run_trial(Job& job, std::uint64_t iterations, const RunContext& context);
/// The same up to `last_iteration` or the job's own end, with nothing told unless it is stopped.
RunOutcome run_unsaved(Job& job, std::optional<std::uint64_t> last_iteration, const RunContext& context);

/// Removes a delivered job's checkpoints or, if they are `evidence`, moves them to that folder.
void clear_away(const CheckpointStore& store, const std::filesystem::path& evidence, Observer& observer);
/// Where the checkpoints of a prime go, from the job's folder.
[[nodiscard]] std::filesystem::path evidence_folder(Exponent p);

/// Throws std::invalid_argument if a fault is to be injected later than that.
void require_fault_by(std::uint64_t last_iteration, const RunPolicy& policy);
/// An injected fault that no check caught leaves a wrong residue, which must not pass for a right one.
void report_injected_fault(const Checkpoint& last, bool injected, const RunContext& context);

/// Says so if they are equal, and throws std::runtime_error if not.
void require_res64(std::uint64_t actual, std::uint64_t expected, Observer& observer);

}  // namespace lehmer
