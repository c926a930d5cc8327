// AutoPrimeNet reads a job's progress from the files of the program that it believes it serves. CUDALucas's and
// mfaktc's are checkpoints, which we keep anyway. For the other programs we write only the part that it reads.
//
// Nothing resumes from these files, and a real checkpoint of that program is never replaced or removed.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>

#include "job/job.hpp"

namespace lehmer {

/// The program for which AutoPrimeNet is set up.
enum class PeerMode : std::uint8_t { kUnknown, kCudalucas, kPrpll, kGpuowl, kPrmers, kMfaktc, kOther };

/// How far a job has come, in the terms that AutoPrimeNet knows.
struct PeerPosition {
  enum class Kind : std::uint8_t { kLucas, kPrp, kStageOne, kStageTwo, kCurve };

  Kind kind = Kind::kPrp;
  std::uint64_t iteration = 0;
  std::uint64_t last_iteration = 0;
  Seconds per_iteration{};
  std::uint64_t curve = 0;  ///< From 0.
  std::uint32_t length = 0;
  std::uint64_t curve_count = 1;
};

/// One thread at a time may use it. Every failure is a std::system_error.
class PeerProgress {
 public:
  /// `worker` is AutoPrimeNet's number for this one.
  PeerProgress(PeerMode mode, std::filesystem::path folder, Exponent p, int worker);

  void write(const PeerPosition& position);
  /// Also what earlier runs have left.
  void remove() const { remove_all_but({}); }

 private:
  void write_prpll(const PeerPosition& position) const;
  void write_prmers(const PeerPosition& position) const;
  void write_prmers_total(const PeerPosition& position) const;
  void append_gpuowl(const PeerPosition& position);
  void publish(const std::filesystem::path& file, const std::string& bytes) const;
  void remove_all_but(const std::filesystem::path& kept) const;
  void show_life(const std::string& log) const;
  [[nodiscard]] std::filesystem::path prpll_folder() const;

  PeerMode mode_;
  std::filesystem::path folder_;
  Exponent p_;
  int worker_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_entry_;
  PeerPosition::Kind logged_kind_ = PeerPosition::Kind::kPrp;
};

}  // namespace lehmer
