// Keeps two processes off the same job in one folder, on whichever hosts they run.
//
// The claim is the file <job>.lease, which its owner renews. A process that was stopped, or cut off from the folder,
// may find it taken, so it asks is_held() before each save and result.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "work/owned_file.hpp"

namespace lehmer {

class Lease {
 public:
  static constexpr std::chrono::seconds kRenewal{30};
  static constexpr std::chrono::minutes kLifetime{10};

  /// `file` was won. A thread renews it from now on.
  explicit Lease(std::unique_ptr<OwnedFile> file, std::chrono::milliseconds renewal = kRenewal);

  /// Any thread may ask. A lease file that was deleted is created again. Once false, it stays false. Throws
  /// std::system_error if the directory cannot be read or no longer exists.
  [[nodiscard]] bool is_held() const;

  /// A process that takes the job over and completes it leaves no lease file either. `is_job_complete` tells that case
  /// from a deletion. Set it before other threads call is_held().
  void set_completion_check(std::function<bool()> is_job_complete) { is_job_complete_ = std::move(is_job_complete); }

 private:
  [[nodiscard]] bool reacquire() const;

  std::unique_ptr<OwnedFile> file_;
  std::function<bool()> is_job_complete_ = [] { return false; };
  mutable std::mutex mutex_;
  mutable bool is_lost_ = false;
  std::jthread renewer_;
};

/// Takes leases, and remembers those of others, to tell a live owner from a dead one whose lease has yet to run out.
class Leases {
 public:
  struct Attempt {
    std::unique_ptr<Lease> lease;  ///< If it was free. Else:
    Sighting rival;
    /// The rival has shown no life since it was first seen, so a later try may succeed.
    bool doubtful = false;
  };

  explicit Leases(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// `job` is its job_name(). Does not wait. Throws std::system_error if the folder cannot be written.
  [[nodiscard]] Attempt take(const std::string& job);
  [[nodiscard]] bool is_free(const std::string& job) const { return lehmer::is_free(path(job), Lease::kLifetime); }
  /// By job. For onlookers, who may not write to the folder.
  [[nodiscard]] std::map<std::string, Sighting> holders() const;

 private:
  static constexpr const char* kExtension = ".lease";

  [[nodiscard]] std::filesystem::path path(const std::string& job) const { return folder_ / (job + kExtension); }

  std::filesystem::path folder_;
  std::map<std::string, Sighting> first_seen_;
};

}  // namespace lehmer
