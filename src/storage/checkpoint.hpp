// The checkpoint format: one for every kind of job, laid out in docs/files.md.
//
// It holds a job's snapshot as plain integers, so it resumes on any engine and length. The magic, the
// version and the closing CRC-32 keep their places in every version, so that a damaged file is always told from a newer
// one.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/fault.hpp"
#include "job/job.hpp"

namespace lehmer {

inline constexpr std::uint64_t kCheckpointVersion = 1;

struct Checkpoint {
  std::string job;  ///< Its job_name().
  Snapshot state;
  FaultCounts faults;
  /// Once the job has finished: the exact lines that the results file must get.
  std::vector<std::string> results;

  // What the work has been through. None of it bears on how it resumes.
  EngineInfo engine{};                      ///< The one that reached the state.
  std::chrono::microseconds run_time{};     ///< Over all runs.
  std::vector<std::uint64_t> peer_files{};  ///< The CRCs of the files in a peer's format that hold nothing new.

  bool operator==(const Checkpoint&) const = default;
};

/// Nothing in the file can be trusted. The text says why.
class DamagedCheckpoint : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file is whole, but of a version that this program cannot read.
class UnknownCheckpointVersion : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[nodiscard]] std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Throws DamagedCheckpoint or UnknownCheckpointVersion.
[[nodiscard]] Checkpoint decode_checkpoint(std::string_view bytes);

/// Reads and decodes a file. One that lacks the magic or exceeds kMaxFileBytes is a DamagedCheckpoint, and is not
/// loaded.
[[nodiscard]] Checkpoint read_checkpoint(const std::filesystem::path& path);

/// Reads a checkpoint of any format. Throws DamagedCheckpoint if it exceeds `max_bytes` or is not a regular file.
[[nodiscard]] std::string read_checkpoint_bytes(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace lehmer
