// Runs a job's audits on a thread of their own, one at a time, and keeps the last states that passed.
//
// GMP cannot be interrupted, so an audit that is no longer wanted is left to run: its thread owns all that it uses, and
// ends with the process at the latest.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "job/job.hpp"
#include "storage/checkpoint.hpp"

namespace lehmer {

class Auditor {
 public:
  using State = std::shared_ptr<const Checkpoint>;

  struct Verdict {
    std::uint64_t iteration = 0;
    std::optional<Fault> fault;
    Values findings{};  ///< The values that the audit has set in the state, if any is new.
  };

  /// `passed` is oldest first.
  explicit Auditor(Audit audit, std::vector<Checkpoint> passed = {});

  [[nodiscard]] const Audit& audit() const { return audit_; }
  [[nodiscard]] bool is_busy() const { return running_.valid(); }
  /// Whether the work up to `iteration` that no audit has seen took so long that one would add only `share` to it.
  [[nodiscard]] bool is_due(std::uint64_t iteration, Seconds per_iteration, double share) const;

  void start(Checkpoint checkpoint);
  /// Waits no longer than `patience` for the running audit.
  [[nodiscard]] std::optional<Verdict> verdict(Seconds patience = {});

  /// The newest state that passed. Null if there is none, and the job must go back to its start.
  [[nodiscard]] State passed() const { return passed_.empty() ? nullptr : passed_.back(); }
  /// The audits that have failed since one last passed as far as the first of them.
  [[nodiscard]] int failures() const { return failures_; }

 private:
  Audit audit_;
  std::vector<State> passed_;
  State candidate_;
  std::future<std::pair<Values, Seconds>> running_;  ///< Gives its findings and its CPU time, or throws.
  int failures_ = 0;
  std::uint64_t failed_iteration_ = 0;
};

}  // namespace lehmer
