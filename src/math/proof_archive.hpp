// The stored residues of a proof to come, and the power that they and the disk allow.
//
// The power only goes down, and what is in the store says how far: a proof needs every residue of each of its levels.
// So no loss needs to be recorded, and none costs more than the levels from its own up. Any thread may call it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "job/blob_store.hpp"

namespace lehmer {

class ProofArchive {
 public:
  /// With no store, there is no proof. `disk_limit` is the user's, in bytes.
  ProofArchive(Exponent p, BlobStore* store, std::optional<std::uint64_t> disk_limit)
      : p_(p), store_(store), disk_limit_(disk_limit) {}

  /// Takes the highest power up to `wanted` that fits the disk, and whose residues up to `iteration` are there.
  void plan(int wanted, std::uint64_t iteration);
  /// For a test that is over.
  void settle_on(int power) { power_ = power; }
  [[nodiscard]] int power() const { return power_; }

  /// Stores the residues, by iteration, and those that earlier calls could not store. One whose write fails stays in
  /// memory for the next call. It lowers the power only if `is_last_call`, or if such residues take too much memory.
  void store_residues(std::map<std::uint64_t, mpz_class> residues, bool is_last_call);
  /// The host memory for residues that are not yet stored, in bytes.
  [[nodiscard]] static std::uint64_t get_max_pending_bytes();
  [[nodiscard]] std::optional<mpz_class> residue(std::uint64_t point) const;
  /// False if it cannot be stored.
  [[nodiscard]] bool keep_middle(int level, const mpz_class& middle);
  [[nodiscard]] std::optional<mpz_class> middle(int level) const;
  /// Stores a proof, and returns what the disk then has of it.
  [[nodiscard]] std::optional<std::string> keep_proof(const std::string& name, const std::string& bytes);
  [[nodiscard]] std::optional<std::string> proof(const std::string& name) const { return store_->get_document(name); }

  /// Gives up the highest levels, until that has freed a file. False if there is none.
  bool free_some_disk();

  void tell(std::string note);
  /// What the user has yet to hear.
  [[nodiscard]] std::vector<std::string> take_notes();

 private:
  /// The reason if it fails even after retries, unless `retries` is false, and after making room.
  [[nodiscard]] std::optional<std::string> attempt(const std::function<void()>& write, bool retries = true);
  [[nodiscard]] std::optional<mpz_class> read_with_retry(const std::string& name) const;
  void lower_to(int power, const std::string& reason);
  [[nodiscard]] int level_of(std::uint64_t point) const;
  [[nodiscard]] bool fits(int power, std::uint64_t room) const;

  Exponent p_;
  BlobStore* store_;
  std::optional<std::uint64_t> disk_limit_;
  std::atomic<int> power_ = 0;
  bool planned_ = false;
  std::mutex pending_mutex_;
  std::map<std::uint64_t, mpz_class> pending_residues_;
  std::mutex notes_mutex_;
  std::vector<std::string> notes_;
};

}  // namespace lehmer
