// From an order to a job on its engines. Each kind of work has a file setup_KIND.cpp.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "app/command.hpp"
#include "job/order.hpp"
#include "storage/peer_format.hpp"

namespace lehmer {

/// What a job is set up in. The observer, the stop flag and the door outlive the job; the rest does not.
struct Workshop {
  const Command& command;
  const RunContext& context;
  const GpuDoor& door;
  std::optional<std::uint64_t> trial_iterations{};

  /// False for an experiment, which leaves the folder as it is.
  [[nodiscard]] bool keeps_files() const { return !trial_iterations && !context.policy.inject_fault; }
  /// By which a job gives the user a note.
  [[nodiscard]] std::function<void(const std::string&)> teller() const;
  /// For work like that of so many squarings modulo 2^p - 1. Throws as choose_engine does.
  [[nodiscard]] std::unique_ptr<EngineSource> engines(Exponent p, std::uint64_t squarings) const;
  /// For work that needs no transform: the card, or nothing for the CPU. Throws likewise.
  [[nodiscard]] std::optional<gpu::Card> card(Seconds time_on_cpu) const;
  /// Keeps the steps short if the card drives a display.
  void mind_display(const gpu::Card& card) const;
};

struct Setup {
  std::vector<std::unique_ptr<Opaque>> parts{};  ///< What the job refers to.
  std::unique_ptr<Job> job{};
  std::shared_ptr<const PeerFormat> peer{};
  /// Files and folders, from the job's folder, that go once its result is delivered.
  std::vector<std::filesystem::path> spent{};

  template <class Part>
  Part& keep(std::unique_ptr<Part> part) {
    Part& kept = *part;
    parts.push_back(std::move(part));
    return kept;
  }
};

/// For a long wait that is no sign of a hung card. It tells whether to go on.
[[nodiscard]] std::function<bool()> sign_of_life(const RunContext& context);

/// Throws std::invalid_argument if the order cannot be carried out anywhere. It is quick, and touches no file or card.
void require_valid(const Order& order);
/// For a valid order. Throws std::invalid_argument if it cannot be carried out here.
[[nodiscard]] Setup set_up(const Order& order, const Workshop& workshop);

// The same two for each kind.

void require_valid(const LucasOrder& order);
void require_valid(const PrpOrder& order);
void require_valid(const CertOrder& order);
void require_valid(const Pm1Order& order);
void require_valid(const TrialOrder& order);
void require_valid(const EcmOrder& order);

[[nodiscard]] Setup set_up(const LucasOrder& order, const Workshop& workshop);
[[nodiscard]] Setup set_up(const PrpOrder& order, const Workshop& workshop);
[[nodiscard]] Setup set_up(const CertOrder& order, const Workshop& workshop);
[[nodiscard]] Setup set_up(const Pm1Order& order, const Workshop& workshop);
[[nodiscard]] Setup set_up(const TrialOrder& order, const Workshop& workshop);
[[nodiscard]] Setup set_up(const EcmOrder& order, const Workshop& workshop);

}  // namespace lehmer
