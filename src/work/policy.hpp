// The settings of a run, and what it has around it.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "job/job.hpp"
#include "work/observer.hpp"

namespace lehmer {

/// At multiples of `iterations`, but for those that come less than `at_least` after the one before.
struct Cadence {
  std::uint64_t iterations = 0;  ///< 0: never.
  Seconds at_least{};            ///< With zero, none is left out, even if the card must wait for the host.
};

/// The runner reads these anew at each step, so the thread that drives it may change them at any time.
struct RunPolicy {
  /// Bounds the wait for a stop. Each step leaves the device idle for about one wake-up of the host.
  Seconds step_time{0.2};
  /// If not 0, a step has at most this many iterations and lasts at most 20 ms, and the card is left idle after it.
  std::uint64_t polite_iterations = 0;

  /// The state is read back and reported at round iterations, at least this far apart and at most 2.5 times as far. The
  /// time grows from the first figure to the second, so that a new run shows life at once and a long one keeps its log
  /// short. It also bounds the work that a fault costs.
  Seconds first_report_time{1};
  Seconds report_time{20};
  /// If set, these are the only reports.
  Cadence report_every;

  /// Bounds the work that a crash costs.
  Seconds save_time{240};
  /// Saves on top of the timed ones.
  Cadence save_every;
  /// If not empty, each save leaves a copy here, in the peer's format.
  std::filesystem::path copies_folder;

  /// The share of one core that audits take while the job runs. The closing one comes on top.
  double audit_share = 0.02;
  /// Rounding is wrong once the true error passes 0.5, and then shows as 1 minus that. The tail of the errors falls so
  /// steeply that a true 0.6 is all but impossible in a run that shows nothing over 0.4; Prime95 draws the same line.
  double roundoff_limit = 0.4;
  /// Faults in a row, with no good state past the first of them, after which the run gives up.
  int max_faults = 6;
  /// A step or a reading that takes this long has hung.
  Seconds hang_time{60};

  /// A request, which the runner carries out and clears.
  std::optional<LengthChange> length_change;
  /// While it is set, a job saves and leaves the card to more urgent work.
  bool give_way = false;
  /// Injects one fault at `fault_site` after this iteration. Such a run reads and writes no file.
  std::optional<std::uint64_t> inject_fault;
  FaultSite fault_site = FaultSite::kInputWord;
};

struct RunContext {
  Observer& observer;
  /// Once set, by any thread or a signal handler, the run saves and returns.
  const std::atomic<bool>& stop;
  RunPolicy& policy;
  /// Called by the driving thread in each step, while the card is busy: the place to read keys and tend other jobs.
  std::function<void()> each_step = [] {};
};

}  // namespace lehmer
