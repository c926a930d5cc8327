// Tells the folder how far a job has come: its status file, and for a work line the files that AutoPrimeNet reads.
//
// A second thread writes, so a slow disk never holds up the card. News that cannot be written is dropped: the
// checkpoints will tell of a bad disk.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>

#include "app/command.hpp"
#include "storage/peer_progress.hpp"
#include "work/job_status.hpp"
#include "work/lease.hpp"

namespace lehmer {

class Bulletin {
 public:
  /// The lease must outlive it. `card` is asked once, and only if the job runs on one.
  Bulletin(Order order, const Command& command, const Lease& lease, std::function<CardName()> card);
  Bulletin(const Bulletin&) = delete;
  Bulletin& operator=(const Bulletin&) = delete;
  /// Leaves the last news of a job that is not finished.
  ~Bulletin();

  void take(const Progress& progress);
  /// The job has its result. Only the status file stays, for the delivery to remove.
  void close();

 private:
  void post();
  void write(const Progress& progress) noexcept;

  const Order order_;
  const std::filesystem::path file_;
  const Lease& lease_;
  const std::function<CardName()> name_card_;

  // The writing thread's.
  PeerProgress peer_;
  std::optional<double> effort_;
  JobStatus status_;

  std::optional<Progress> unposted_;
  std::optional<std::chrono::steady_clock::time_point> began_;
  std::chrono::steady_clock::time_point posted_;
  std::future<void> writing_;
};

}  // namespace lehmer
