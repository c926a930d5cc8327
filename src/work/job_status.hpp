// <job>.status: the latest news of a job, for `lehmer status`. It is one JSON object, replaced every few seconds by the
// holder of the job's lease. It stays when the job stops, and goes with its checkpoints. Nothing resumes from it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "work/observer.hpp"

namespace lehmer {

struct CardName {
  std::string name;  ///< Empty for the CPU.
  std::string uuid;
  std::string pci_address;
};

struct JobStatus {
  Progress progress;
  CardName card;
  Seconds time_left{};  ///< With the later phases.
  Seconds pace{};       ///< For a unit of effort; zero if this phase does not tell.
};

inline constexpr std::string_view kStatusExtension = ".status";

[[nodiscard]] inline std::filesystem::path status_file_of(const std::string& job) {
  return job + std::string(kStatusExtension);
}

[[nodiscard]] std::string encode_status(const JobStatus& status);
/// Nothing if the text is not such a file's.
[[nodiscard]] std::optional<JobStatus> decode_status(std::string_view text);

}  // namespace lehmer
