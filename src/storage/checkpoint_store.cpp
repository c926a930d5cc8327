// Finds, saves and clears a job's checkpoint files.
#include "storage/checkpoint_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "job/checksum.hpp"
#include "storage/file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

constexpr const char* kExtension = ".ckpt";
/// The peer keeps two files. The rest is for saves that a crash or a full disk cut off between ours and the peer's.
constexpr std::size_t kPeerFilesRemembered = 16;
/// One residue of the largest exponent, and its header.
constexpr std::size_t kMaxExternalCheckpointBytes = 257 * kMebibyte;

std::string set_aside(const fs::path& file, const std::exception& reason) {
  const fs::path aside = unused_name(file.string() + ".damaged");
  rename_file(file, aside);
  return fmt::format("The checkpoint {} is damaged: {}. It is set aside as {}.", file.string(), reason.what(),
                     aside.filename().string());
}

/// Nothing if the file is damaged or of another version, which it is for load() to tell.
std::optional<Checkpoint> peek(const fs::path& file) {
  try {
    return read_checkpoint(file);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

/// A file of this name is always whole.
void write_whole(const fs::path& file, std::string_view bytes) {
  FileSeries(file.parent_path(), {file.filename()}, [] {}).replace(bytes);
}

}  // namespace

CheckpointStore::CheckpointStore(const fs::path& folder, std::string job, const std::shared_ptr<const PeerFormat>& peer,
                                 const std::function<bool()>& holds_claim)
    : CheckpointStore(folder, std::move(job), holds_claim, peer ? peer->file_names() : std::vector<std::string>()) {
  peer_ = peer;
}

CheckpointStore::CheckpointStore(const fs::path& folder, std::string job, const std::function<bool()>& holds_claim,
                                 const std::vector<std::string>& peer_names)
    : job_(std::move(job)),
      guard_([holds_claim, name = job_] {
        if (!holds_claim()) throw ClaimLost(fmt::format("another process has taken over {}", name));
      }),
      newest_(folder, {job_ + kExtension, job_ + kExtension + ".1", job_ + kExtension + ".2"}, guard_),
      audited_(folder, {job_ + ".checked", job_ + ".checked.1"}, guard_) {
  if (!peer_names.empty()) mirror_.emplace(folder, peer_names, guard_);
}

bool CheckpointStore::is_begun(const fs::path& folder, const std::string& job) {
  const CheckpointStore store(folder, job, nullptr, [] { return true; });
  return !store.newest_.files().empty() || !store.audited_.files().empty();
}

std::vector<std::string> CheckpointStore::saved_jobs(const fs::path& folder) {
  std::vector<std::string> jobs;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    // Those with no hyphen are another program's.
    if (file.extension() == kExtension && file.stem().string().contains('-')) jobs.push_back(file.stem());
  }
  return jobs;
}

std::map<std::string, std::vector<std::string>> CheckpointStore::finished_jobs(
    const fs::path& folder, const std::function<bool(const std::string& job)>& is_worth_reading) {
  std::map<std::string, std::vector<std::string>> jobs;
  for (const std::string& job : saved_jobs(folder)) {
    if (!is_worth_reading(job)) continue;
    const std::optional<Checkpoint> saved = peek(folder / (job + kExtension));
    if (saved && !saved->results.empty() && saved->job == job) jobs[job] = saved->results;
  }
  return jobs;
}

std::optional<Checkpoint> CheckpointStore::read(const fs::path& file, const Check& check, const Warn& warn) const {
  try {
    Checkpoint checkpoint = read_checkpoint(file);
    if (checkpoint.job != job_) throw DamagedCheckpoint("it belongs to another job");
    check(checkpoint.state);
    return checkpoint;
  } catch (const DamagedCheckpoint& damage) {
    warn(set_aside(file, damage));
  } catch (const Fault& fault) {
    warn(set_aside(file, fault));
  } catch (const UnknownCheckpointVersion& error) {
    throw UnknownCheckpointVersion(fmt::format("cannot resume from {}: {}", file.string(), error.what()));
  }
  return std::nullopt;
}

SavedStates CheckpointStore::load(const Check& check, const Warn& warn) {
  guard_();
  SavedStates saved;
  for (const fs::path& file : newest_.files()) {
    saved.newest = read(file, check, warn);
    if (saved.newest) break;
  }
  if (saved.newest) {
    newest_iteration_ = saved.newest->state.iteration;
    peer_files_ = saved.newest->peer_files;
  }
  for (const fs::path& file : audited_.files()) {
    std::optional<Checkpoint> audited = read(file, check, warn);
    if (!audited) continue;
    if (!saved.newest || audited->state.iteration > saved.newest->state.iteration) saved.newest = audited;
    saved.audited.insert(saved.audited.begin(), std::move(*audited));
  }
  return saved;
}

std::vector<ForeignFile> CheckpointStore::foreign_files(const Warn& warn) const {
  std::vector<ForeignFile> foreign;
  if (!peer_ || !mirror_) return foreign;
  for (const fs::path& file : mirror_->files()) {
    try {
      const std::string bytes = read_checkpoint_bytes(file, kMaxExternalCheckpointBytes);
      if (std::ranges::count(peer_files_, checksum(bytes)) > 0) continue;
      foreign.push_back({file, peer_->decode(bytes)});
    } catch (const DamagedCheckpoint& damage) {
      warn(set_aside(file, damage));
    }
  }
  std::ranges::stable_sort(foreign, std::greater(),
                           [](const ForeignFile& file) { return file.checkpoint.state.iteration; });
  return foreign;
}

fs::path CheckpointStore::keep_copy(const ForeignFile& file) {
  guard_();
  const std::string bytes = read_file(file.path);
  fs::path copy = fmt::format("{}.{}.imported", file.path.string(), file.checkpoint.state.iteration);
  if (!fs::exists(copy) || read_file(copy) != bytes) {
    copy = unused_name(copy);
    write_whole(copy, bytes);
  }
  remember(bytes);
  return copy;
}

void CheckpointStore::remember(std::string_view peer_bytes) {
  peer_files_.push_back(checksum(peer_bytes));
  if (peer_files_.size() > kPeerFilesRemembered) peer_files_.erase(peer_files_.begin());
}

void CheckpointStore::save(Checkpoint& checkpoint) {
  const std::optional<std::string> peer_bytes = peer_ ? peer_->encode(checkpoint) : std::nullopt;
  if (peer_bytes) remember(*peer_bytes);
  checkpoint.peer_files = peer_files_;
  if (newest_iteration_ == checkpoint.state.iteration) {
    newest_.replace(encode_checkpoint(checkpoint));
  } else {
    newest_.push(encode_checkpoint(checkpoint));
  }
  newest_iteration_ = checkpoint.state.iteration;

  if (peer_bytes && mirror_) mirror_->push(*peer_bytes);
}

void CheckpointStore::save_backup(const Checkpoint& checkpoint, const fs::path& backup_directory) const {
  make_folder(backup_directory);
  if (const std::optional<std::string> peer_bytes = peer_ ? peer_->encode(checkpoint) : std::nullopt) {
    return write_whole(backup_directory / peer_->copy_name(checkpoint.state), *peer_bytes);
  }
  write_whole(backup_directory / fmt::format("{}.{}.backup", job_, checkpoint.state.iteration),
              encode_checkpoint(checkpoint));
}

void CheckpointStore::save_audited(const Checkpoint& checkpoint) const { audited_.push(encode_checkpoint(checkpoint)); }

void CheckpointStore::roll_back_to(const Checkpoint& audited) {
  const std::uint64_t iteration = audited.state.iteration;
  const auto holds_it = [&](const fs::path& file) {
    const std::optional<Checkpoint> saved = peek(file);
    return saved && saved->state == audited.state;
  };
  if (iteration > 0 && std::ranges::none_of(audited_.files(), holds_it)) save_audited(audited);

  // The peer's files go first: without ours, they would pass for foreign.
  if (mirror_) mirror_->remove();
  newest_iteration_.reset();
  newest_.remove();
  for (const fs::path& file : audited_.files()) {
    const std::optional<Checkpoint> saved = peek(file);
    if (saved && saved->state.iteration > iteration) fs::remove(file);
  }
}

void CheckpointStore::remove() const {
  if (mirror_) mirror_->remove();
  audited_.remove();
  newest_.remove();
}

void CheckpointStore::move_to(const fs::path& folder) const {
  if (mirror_) mirror_->move_to(folder);
  audited_.move_to(folder);
  newest_.move_to(folder);
}

}  // namespace lehmer
