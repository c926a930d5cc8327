// What a folder's jobs are doing, and when they will be done. It only reads, so it works on any host, for any user who
// may see the folder, and never touches a card.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/command.hpp"
#include "work/job_status.hpp"

namespace lehmer {

enum class JobState : std::uint8_t {
  kRunning,  ///< A live process has its lease.
  kStopped,  ///< It has a checkpoint.
  kQueued,
  kSkipped,  ///< Its line cannot be done.
};

struct SurveyedJob {
  std::string job;  ///< Its job_name(), or the text of a line that is skipped.
  JobState state = JobState::kQueued;
  Exponent exponent = 0;
  std::filesystem::path work_file{};  ///< Empty if no line asks for it.
  std::size_t line = 0;
  std::string aid{};
  std::string owner{};   ///< Of one that runs.
  std::string reason{};  ///< Why it is skipped.
  std::optional<JobStatus> status{};
  std::optional<Seconds> eta{};  ///< Until its end, with its wait for a worker.
};

struct Survey {
  std::vector<SurveyedJob> jobs;
  /// Until the last end that has an estimate. A file that has no worker counts as if one began now.
  Seconds time_to_finish{};
  std::size_t without_estimate = 0;

  [[nodiscard]] std::size_t count(JobState state) const;
};

/// Of the command's work file and, unless it names a worker, every worker's and the jobs from the command line. Throws
/// std::invalid_argument if there is no such folder.
[[nodiscard]] Survey survey_folder(const Command& asked);

}  // namespace lehmer
