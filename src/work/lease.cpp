// Renews our leases, and watches those of others.
#include "work/lease.hpp"

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <system_error>

#include "job/blob_store.hpp"

namespace lehmer {
namespace {

void keep_renewing(const std::stop_token& stop, const OwnedFile* file, std::chrono::milliseconds renewal) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, renewal, [&] { return stop.stop_requested(); })) {
    try {
      file->renew();
    } catch (const std::system_error&) {
      continue;  // The lease outlasts many misses, and is_held() tells if it did not.
    }
  }
}

}  // namespace

Lease::Lease(std::unique_ptr<OwnedFile> file, std::chrono::milliseconds renewal)
    : file_(std::move(file)), renewer_(keep_renewing, file_.get(), renewal) {}

bool Lease::is_held() const {
  const std::scoped_lock lock(mutex_);
  is_lost_ = is_lost_ || (!file_->is_ours() && !reacquire());
  return !is_lost_;
}

bool Lease::reacquire() const {
  const std::filesystem::path directory = file_->get_path().parent_path();
  if (!directory.empty() && !std::filesystem::is_directory(directory)) {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                            "the directory " + directory.string() + " was renamed or removed");
  }
  if (std::filesystem::exists(file_->get_path()) || is_job_complete_()) return false;
  try {
    return file_->recreate();
  } catch (const std::system_error& error) {
    if (!is_disk_full(error)) throw;
    return true;  // No other process has the lease, and the next call tries again.
  }
}

Leases::Attempt Leases::take(const std::string& job) {
  auto file = std::make_unique<OwnedFile>(path(job), Lease::kLifetime);
  if (file->won()) {
    first_seen_.erase(job);
    return {std::make_unique<Lease>(std::move(file)), {}, false};
  }
  const Sighting& rival = file->rival();
  const bool unchanged = first_seen_.try_emplace(job, rival).first->second == rival;
  return {nullptr, rival, unchanged && rival.presence() != Presence::kRunning};
}

std::map<std::string, Sighting> Leases::holders() const {
  std::map<std::string, Sighting> found;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_)) {
    if (file.extension() != kExtension) continue;
    if (const std::optional<Sighting> holder = living_owner(file, Lease::kLifetime)) found[file.stem()] = *holder;
  }
  return found;
}

}  // namespace lehmer
