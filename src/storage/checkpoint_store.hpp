// One job's checkpoints in a folder, in three series: its newest states, its newest audited ones, and the newest again
// in a peer's format.
//
// The peer may write that last series too. Each of our own checkpoints is saved before the peer's file that goes with
// it, and lists the CRCs of the recent ones. A valid file that is not listed is foreign: it may hold work that we lack.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "storage/checkpoint.hpp"
#include "storage/file_series.hpp"
#include "storage/peer_format.hpp"

namespace lehmer {

/// Another process has the job now, and its files.
class ClaimLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SavedStates {
  std::optional<Checkpoint> newest;
  std::vector<Checkpoint> audited;  ///< Oldest first, and none past `newest`.
};

struct ForeignFile {
  std::filesystem::path path;
  Checkpoint checkpoint;
};

/// One thread at a time may use it. A change throws ClaimLost or std::system_error, and leaves a good state on the
/// disk.
class CheckpointStore {
 public:
  using Check = std::function<void(const Snapshot&)>;
  using Warn = std::function<void(const std::string&)>;

  /// `job` is its job_name(). `peer` may be null. `holds_claim` is asked before each change.
  CheckpointStore(const std::filesystem::path& folder, std::string job, const std::shared_ptr<const PeerFormat>& peer,
                  const std::function<bool()>& holds_claim);
  /// For a job that is only cleared away, which needs no more of its peer than the names of the files.
  CheckpointStore(const std::filesystem::path& folder, std::string job, const std::function<bool()>& holds_claim,
                  const std::vector<std::string>& peer_names);

  /// The jobs that have a newest checkpoint in the folder, whole or not.
  [[nodiscard]] static std::vector<std::string> saved_jobs(const std::filesystem::path& folder);

  /// The results, by job, that were saved in a folder by runs that were cut off before they had cleared up.
  [[nodiscard]] static std::map<std::string, std::vector<std::string>> finished_jobs(
      const std::filesystem::path& folder,
      const std::function<bool(const std::string& job)>& is_worth_reading = [](const std::string&) { return true; });

  /// Whether the folder has a checkpoint of that job, whole or not.
  [[nodiscard]] static bool is_begun(const std::filesystem::path& folder, const std::string& job);

  /// Takes only files that are whole, are this job's, and pass `check`, which objects by throwing Fault. Each bad one
  /// on the way is renamed to *.damaged, and `warn` hears why. A file that cannot be read at all, or is of an unknown
  /// version, may be good: it stays, and this throws.
  [[nodiscard]] SavedStates load(const Check& check, const Warn& warn);
  /// After load(): the foreign files, furthest first. Damaged ones are set aside likewise.
  [[nodiscard]] std::vector<ForeignFile> foreign_files(const Warn& warn) const;
  /// Copies the file aside, unless that was done before, and returns the copy. From the next save on it is not foreign.
  std::filesystem::path keep_copy(const ForeignFile& file);

  /// Fills in the checkpoint's `peer_files`.
  void save(Checkpoint& checkpoint);
  /// Writes a copy that is never deleted: in the peer's format if that can hold the state, else in ours, as
  /// JOB.ITERATION.backup.
  void save_backup(const Checkpoint& checkpoint, const std::filesystem::path& backup_directory) const;
  void save_audited(const Checkpoint& checkpoint) const;
  /// Makes sure that `audited`, unless it is the start, is among the audited files. Only then deletes every state but
  /// the audited ones up to it.
  void roll_back_to(const Checkpoint& audited);

  /// Deletes the checkpoints, the newest last.
  void remove() const;
  /// Moves them into `folder`, replacing nothing there.
  void move_to(const std::filesystem::path& folder) const;

  [[nodiscard]] const std::string& job() const { return job_; }
  void require_claim() const { guard_(); }

 private:
  [[nodiscard]] std::optional<Checkpoint> read(const std::filesystem::path& file, const Check& check,
                                               const Warn& warn) const;
  void remember(std::string_view peer_bytes);

  std::string job_;
  std::shared_ptr<const PeerFormat> peer_;
  std::function<void()> guard_;
  FileSeries newest_;
  FileSeries audited_;
  std::optional<FileSeries> mirror_;
  std::optional<std::uint64_t> newest_iteration_;  ///< Of the file that a save of the same iteration replaces.
  std::vector<std::uint64_t> peer_files_;
};

}  // namespace lehmer
