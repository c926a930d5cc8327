// The same last two steps as a JobRun takes.
#include "work/leftovers.hpp"

#include <fmt/core.h>

#include "storage/checkpoint_store.hpp"
#include "work/job_run.hpp"

namespace lehmer {

void Leftovers::gather() {
  const auto is_free = [&](const std::string& job) { return leases_.is_free(job); };
  for (const auto& [job, seen] : CheckpointStore::finished_jobs(folder_, is_free)) {
    std::unique_ptr<Lease> lease = leases_.take(job).lease;
    if (!lease) continue;
    // Asked again, since another worker may have finished it in between.
    const auto still =
        CheckpointStore::finished_jobs(folder_, [name = job](const std::string& other) { return other == name; });
    if (still.empty()) continue;
    observer_.note(fmt::format("An earlier run finished {}, and left its result to deliver.", job));
    jobs_.push_back({job, std::move(lease), still.begin()->second});
  }
}

bool Leftovers::tend() {
  return jobs_.remove_if([this](const Finished& finished) { return finish(finished); }) > 0;
}

bool Leftovers::finish(const Finished& finished) {
  if (!finished.lease->is_held()) return true;
  if (!courier_.deliver(finished.parcels)) return false;
  for (const std::string& packed : finished.parcels) {
    const Parcel delivered = Parcel::unpack(packed);
    observer_.result(delivered.line);
    observer_.note(delivered.describe_destination(folder_));
  }
  const Parcel parcel = Parcel::unpack(finished.parcels.back());
  if (!parcel.evidence.empty()) {
    observer_.note(
        fmt::format("The test {} has found a prime! Confirm it with a new one, in another --dir.", finished.job));
  }
  const CheckpointStore store(folder_, finished.job, [] { return true; }, parcel.peer_files);
  clear_away(store, parcel.evidence.empty() ? "" : folder_ / parcel.evidence, observer_);
  return true;
}

}  // namespace lehmer
