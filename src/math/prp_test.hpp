// The probable-prime test of N = 2^p - 1, or of N less its known factors: p squarings of 3 under Gerbicz's check. The
// proof is then built, written and verified in further iterations of the same job.
//
// A proof is never worth the result. If it fails its verification it is built again, and from then on with one level
// less each time, down to none.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "job/blob_store.hpp"
#include "job/order.hpp"
#include "math/engine_job.hpp"
#include "math/proof_archive.hpp"

namespace lehmer {

struct PrpOptions {
  /// Else there is no proof. It must outlive the job.
  BlobStore* blobs = nullptr;
  /// Else that of the state it resumes, and at first the usual one.
  std::optional<int> proof_power{};
  std::optional<std::uint64_t> proof_disk_bytes{};
  /// Hears of the proof's fate, on the thread that drives the job.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
  /// For a trial, which may end before the test does or go on past it.
  std::optional<std::uint64_t> last_iteration{};
};

class PrpTest final : public EngineJob {
 public:
  /// The order is valid.
  PrpTest(PrpOrder order, PrpOptions options, EngineSource& engines);
  PrpTest(const PrpTest&) = delete;
  PrpTest& operator=(const PrpTest&) = delete;
  /// The computation goes before the archive that it reads.
  ~PrpTest() override { release(); }

  [[nodiscard]] bool has_costly_snapshots() const override { return true; }
  [[nodiscard]] bool free_some_disk() const override { return archive_->free_some_disk(); }

  [[nodiscard]] Snapshot first_state() const override;
  void check(const Snapshot& state) const override;
  [[nodiscard]] Phase phase(const Snapshot& state) const override;
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] std::uint64_t res64(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

  /// The state after the p squarings, with the proof still to build if `power` is not 0.
  [[nodiscard]] static Snapshot tested_state(Exponent p, mpz_class last_residue, int power);

 private:
  [[nodiscard]] std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) override;
  [[nodiscard]] std::unique_ptr<Computation> take_up_building(Engine& engine, const Snapshot& state);
  [[nodiscard]] std::unique_ptr<Computation> take_up_verification(Engine& engine, Snapshot state);
  /// Whether the user now asks for a lower power than that of the proof under way.
  [[nodiscard]] bool wants_less_than(const Snapshot& state) const;
  void move_on(Snapshot& state) const;
  void judge_proof(Snapshot& state) const;
  [[nodiscard]] mpz_class reported_residue(const Snapshot& state) const;

  PrpOrder order_;
  PrpOptions options_;
  std::unique_ptr<ProofArchive> archive_;
  mutable std::atomic<bool> proof_failed_ = false;  ///< The next step reports it, so that it counts as a fault.
};

}  // namespace lehmer
