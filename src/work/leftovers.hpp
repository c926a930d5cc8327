// The jobs that had saved their result when their process died. Their lines may be gone already, so they are finished
// from their parcels alone.
#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "work/delivery.hpp"
#include "work/lease.hpp"

namespace lehmer {

class Leftovers {
 public:
  Leftovers(std::filesystem::path folder, Leases& leases, Observer& observer)
      : folder_(std::move(folder)),
        leases_(leases),
        observer_(observer),
        courier_(folder_, observer, /*patient=*/true) {}

  /// Claims those that the folder has.
  void gather();
  /// Delivers and clears away what it can without waiting. True if that was any.
  bool tend();
  [[nodiscard]] bool is_empty() const { return jobs_.empty(); }
  /// Why the latest try could not write a file, if it could not.
  [[nodiscard]] const std::string& failure() const { return courier_.failure(); }

 private:
  struct Finished {
    std::string job;
    std::unique_ptr<Lease> lease;
    std::vector<std::string> parcels;
  };

  [[nodiscard]] bool finish(const Finished& finished);

  std::filesystem::path folder_;
  Leases& leases_;
  Observer& observer_;
  Courier courier_;
  std::list<Finished> jobs_;
};

}  // namespace lehmer
