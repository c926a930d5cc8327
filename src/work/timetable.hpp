// Decides where each step ends, and whether the state is then read back, reported or saved.
#pragma once

#include <chrono>
#include <cstdint>

#include "work/pacer.hpp"
#include "work/policy.hpp"

namespace lehmer {

using Clock = std::chrono::steady_clock;

struct Step {
  std::uint64_t end = 0;  ///< The iteration.
  bool read = false;
  bool report = false;
  bool save = false;
  /// The user asked for this very iteration. Other readings are skipped while the previous one is under way.
  bool insist = false;
};

class Timetable {
 public:
  /// Readings that are `costly` are not made more frequent at first.
  Timetable(const RunPolicy& policy, bool costly) : policy_(policy), costly_(costly) {}

  /// A step from `iteration` that goes no further than `limit`.
  [[nodiscard]] Step plan(std::uint64_t iteration, std::uint64_t limit, const Pacer& pacer) const;
  /// The reading that a job needs at a pause. It is reported and saved only if it is time.
  [[nodiscard]] Step plan_pause(std::uint64_t iteration) const;
  /// The reading of this step has begun.
  void record(const Step& step);
  /// Readings come twice as often after each fault, within a limit, and slowly less often again.
  void record_fault();
  /// The work begins now.
  void restart() { started_ = last_reading_ = last_report_ = last_save_ = Clock::now(); }

 private:
  [[nodiscard]] Seconds spacing() const;
  const RunPolicy& policy_;
  bool costly_;
  double trust_ = 1;  ///< The share of the policy's time between readings that the card has earned.
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_reading_ = started_;
  Clock::time_point last_report_ = started_;
  Clock::time_point last_save_ = started_;
};

}  // namespace lehmer
