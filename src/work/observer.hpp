// What a running job has to tell. How that looks, and where it goes, is the screen's business.
#pragma once

#include <cstdint>
#include <string>

#include "job/job.hpp"

namespace lehmer {

struct Progress {
  Exponent exponent = 0;
  std::uint64_t iteration = 0;
  std::uint64_t last_iteration = 0;
  double max_roundoff = 0;   ///< Since the previous report.
  Seconds per_iteration{};   ///< Lately.
  std::uint32_t length = 0;  ///< Of the transform, in words; 0 for an engine without one.
  Exponent shift = 0;        ///< The rotation at this iteration. In reports only.

  // The iterations above are counted from the start of the phase.
  std::string subject{};  ///< The job's.
  Phase phase{};

  std::string engine{};
  std::uint64_t faults = 0;  ///< Repaired so far, over all runs, with the restarts.
};

/// Of the phase.
[[nodiscard]] inline Seconds time_left(const Progress& progress) {
  return progress.per_iteration * static_cast<double>(progress.last_iteration - progress.iteration);
}

/// Called only from the thread that drives the job.
class Observer : public Opaque {
 public:
  /// A sentence or two for the user.
  virtual void note(const std::string& text) = 0;
  /// The same, about something that went wrong.
  virtual void warn(const std::string& text) { note(text); }
  /// Several times a second.
  virtual void step(const Progress& progress) = 0;
  /// About twice a minute, and more often at first: the state was read back and has passed its check.
  virtual void report(const Progress& progress, std::uint64_t res64) = 0;
  /// The outcome for programs: a JSON object on one line.
  virtual void result(const std::string& json) = 0;
};

}  // namespace lehmer
