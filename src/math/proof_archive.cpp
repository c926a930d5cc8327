// A residue is stored under its iteration, so those of any power and any earlier run serve.
#include "math/proof_archive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/host_limits.hpp"
#include "math/proof_layout.hpp"

namespace lehmer {
namespace {

/// Three checkpoints and the draft of a fourth.
constexpr std::uint64_t kCheckpointsAtOnce = 4;
/// In a checkpoint, beside one for each level.
constexpr std::uint64_t kResiduesPerCheckpoint = 2;
/// After each failed write. They are short, since a stop waits for them.
constexpr std::array kRetryDelays{std::chrono::milliseconds(20), std::chrono::milliseconds(200)};

std::string middle_name(int level) { return fmt::format("middle-{}", level); }

std::string size_text(std::uint64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  if (mebibytes < 1) return fmt::format("{} KiB", bytes >> 10);
  return mebibytes < 1024 ? fmt::format("{:.1f} MiB", mebibytes) : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace

bool ProofArchive::fits(int power, std::uint64_t room) const {
  const std::uint64_t need = proof_disk_bytes(p_, power);
  const std::uint64_t checkpoints = kCheckpointsAtOnce * (kResiduesPerCheckpoint + power) * residue_bytes(p_);
  return need <= disk_limit_.value_or(need) && need + checkpoints <= room;
}

void ProofArchive::plan(int wanted, std::uint64_t iteration) {
  if (store_ == nullptr || std::exchange(planned_, true)) return;
  const std::set<std::string> stored = store_->names();
  const auto lacks = [&](std::uint64_t point) { return point <= iteration && !stored.contains(std::to_string(point)); };
  const std::uint64_t room = store_->room();
  int power = std::min(wanted, largest_proof_power(p_));
  std::string reason = "the exponent is too small for that";
  for (; power > 0 && std::ranges::any_of(proof_points(p_, power), lacks); --power) {
    reason = "earlier residues for that are not stored";
  }
  for (; power > 0 && !fits(power, room); --power) {
    reason = fmt::format("power {} needs {}, and {} are {}", power, size_text(proof_disk_bytes(p_, power)),
                         size_text(std::min(room, disk_limit_.value_or(room))),
                         disk_limit_.value_or(room) < room ? "allowed" : "free and not reserved by another test");
  }
  power_ = power;
  store_->reserve(proof_disk_bytes(p_, power));
  const std::string why = power < wanted ? fmt::format(" It cannot be {}: {}.", wanted, reason) : "";
  tell(power > 0 ? fmt::format("The proof will have power {}, and needs {} of disk.{}", power,
                               size_text(proof_disk_bytes(p_, power)), why)
                 : fmt::format("There will be no proof{}.", wanted > 0 ? ": " + reason : ""));
}

int ProofArchive::level_of(std::uint64_t point) const {
  int level = 0;
  while ((point -= point >= proof_span(p_, level + 1) ? proof_span(p_, level + 1) : 0) > 0) ++level;
  return level;
}

std::uint64_t ProofArchive::get_max_pending_bytes() { return get_host_memory_budget(512 << 20) / 2; }

void ProofArchive::store_residues(std::map<std::uint64_t, mpz_class> residues, bool is_last_call) {
  const std::scoped_lock lock(pending_mutex_);
  const bool was_failing = !pending_residues_.empty();
  pending_residues_.merge(residues);
  for (; !pending_residues_.empty(); pending_residues_.erase(pending_residues_.begin())) {
    const std::uint64_t point = pending_residues_.begin()->first;
    const auto write = [&] {
      if (level_of(point) < power_) store_->put(std::to_string(point), pending_residues_.begin()->second);
    };
    const std::optional<std::string> failure = attempt(write, /*retries=*/is_last_call || !was_failing);
    if (!failure) continue;
    if (!is_last_call && pending_residues_.size() * residue_bytes(p_) <= get_max_pending_bytes()) {
      if (!was_failing) tell(fmt::format("A proof residue stays in memory until it can be stored: {}.", *failure));
      return;
    }
    lower_to(level_of(point), *failure);
  }
}

/// The store does not tell a failed read from a damaged file.
std::optional<mpz_class> ProofArchive::read_with_retry(const std::string& name) const {
  if (std::optional<mpz_class> number = store_->get(name)) return number;
  std::this_thread::sleep_for(kRetryDelays.front());
  return store_->get(name);
}

std::optional<mpz_class> ProofArchive::residue(std::uint64_t point) const {
  return read_with_retry(std::to_string(point));
}

bool ProofArchive::keep_middle(int level, const mpz_class& middle) {
  const auto failure = attempt([&] { store_->put(middle_name(level), middle); });
  if (failure) tell(fmt::format("A part of the proof is lost: {}.", *failure));
  return !failure;
}

std::optional<mpz_class> ProofArchive::middle(int level) const { return read_with_retry(middle_name(level)); }

std::optional<std::string> ProofArchive::keep_proof(const std::string& name, const std::string& bytes) {
  const auto failure = attempt([&] { store_->put_document(name, bytes); });
  if (failure) tell(fmt::format("The proof is lost: {}.", *failure));
  return failure ? std::nullopt : proof(name);
}

std::optional<std::string> ProofArchive::attempt(const std::function<void()>& write, bool retries) {
  for (const std::chrono::milliseconds delay : std::span(kRetryDelays).first(retries ? kRetryDelays.size() : 0)) {
    try {
      write();
      return std::nullopt;
    } catch (const std::system_error&) {
      std::this_thread::sleep_for(delay);
    }
  }
  try {
    with_room(write, [this] { return free_some_disk(); });
    return std::nullopt;
  } catch (const std::system_error& error) {
    return error.what();
  }
}

bool ProofArchive::free_some_disk() {
  if (store_ == nullptr) return false;
  const std::set<std::string> stored = store_->names();
  for (int level = largest_proof_power(p_) - 1; level >= 0; --level) {
    bool freed = false;
    for (std::uint64_t leaf = 0; leaf >> level == 0; ++leaf) {
      const std::string name = std::to_string(proof_point(p_, level, leaf));
      freed = (stored.contains(name) && store_->remove(name)) || freed;
    }
    if (!freed) continue;
    lower_to(level, "the disk is full");
    return true;
  }
  return false;
}

void ProofArchive::lower_to(int power, const std::string& reason) {
  if (power >= power_) return;
  power_ = power;
  store_->reserve(proof_disk_bytes(p_, power));
  tell(fmt::format("The stored residues now allow a proof of power {} at most: {}.", power, reason));
}

void ProofArchive::tell(std::string note) {
  const std::scoped_lock lock(notes_mutex_);
  notes_.push_back(std::move(note));
}

std::vector<std::string> ProofArchive::take_notes() {
  const std::scoped_lock lock(notes_mutex_);
  return std::exchange(notes_, {});
}

}  // namespace lehmer
