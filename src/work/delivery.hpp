// Gets a result into the results file and its line out of the work file, each exactly once.
//
// A finished job keeps a *parcel* in its state: the exact result line, and where it is due. So whichever process finds
// that state, under whatever flags, delivers to the same files. Every step of a delivery can be repeated to no effect.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "work/observer.hpp"
#include "work/work_file.hpp"

namespace lehmer {

/// For the results that are not meant for PrimeNet. AutoPrimeNet sends every line of its own results file.
inline constexpr const char* kLocalResultsFile = "results-local.txt";

struct Parcel {
  std::string line;
  // From the job's folder, which other hosts may have under another name.
  std::filesystem::path results_file;  ///< Applies only to a line that is meant for PrimeNet.
  std::filesystem::path work_file;     ///< Empty for a job from the command line.
  WorkKey key;
  std::size_t copies = 0;         ///< How many work lines had that key. One of them is to go.
  std::string amendment{};        ///< If not empty, that line stays, and gets this for how far its work has come.
  std::filesystem::path proof{};  ///< Moves to proof/ if the line announces it, else to proof-local/.
  std::vector<std::filesystem::path> spent{};  ///< Files and folders that go.

  // For one who clears the checkpoints away without knowing the job.
  std::filesystem::path evidence{};
  std::vector<std::string> peer_files{};

  /// The file that gets the line. The line itself decides, so that no stored parcel can have a result sent unasked.
  [[nodiscard]] std::filesystem::path get_destination() const;
  /// A sentence that names the destination, for a job in `directory`.
  [[nodiscard]] std::string describe_destination(const std::filesystem::path& directory) const;

  [[nodiscard]] std::string packed() const;
  [[nodiscard]] static Parcel unpack(const std::string& packed);
};

class Courier {
 public:
  /// A `patient` one takes a file that cannot be written as it takes a lock, so that the card can go on meanwhile.
  Courier(std::filesystem::path folder, Observer& observer, bool patient = false)
      : folder_(std::move(folder)), observer_(observer), patient_(patient) {}

  /// Takes packed parcels. False, at once, while another has a lock; the first time, the observer hears of that.
  /// Unless it is patient, it throws std::system_error if a file cannot be written.
  [[nodiscard]] bool deliver(const std::vector<std::string>& parcels);
  /// Empty unless the latest try could not write a file.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  void publish_proof(const std::filesystem::path& proof, bool is_for_primenet) const;
  void deliver_one(const Parcel& parcel) const;

  std::filesystem::path folder_;
  Observer& observer_;
  bool patient_;
  std::string failure_;
  bool told_ = false;
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace lehmer
