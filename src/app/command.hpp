// What the user asked for, as a value, and the call that does it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "app/engine_choice.hpp"
#include "app/tuning_commands.hpp"
#include "job/order.hpp"
#include "storage/peer_progress.hpp"
#include "work/policy.hpp"

namespace lehmer {

/// Every line of the work file.
struct WholeQueue {};

/// One job, from the command line.
struct OneJob {
  Order order;
  std::optional<std::uint64_t> iterations{};  ///< Do only this many, from the start, and touch no file.
  std::optional<std::uint64_t> expected{};    ///< The res64 of another test.
  bool submit = false;
};

struct VerifyProof {
  std::filesystem::path file;
};

struct SelfTest {
  bool thorough = false;
};

struct MemTest {
  std::uint64_t blocks = 0;  ///< Of 25 MiB, at most. 0: all that is free.
  std::uint64_t passes = 1;
};

struct Bench {
  bool variants = false;  ///< -threadbench.
  TuningCommand numbers;
};

/// How far a line goes on once trial factoring has found a factor. The numbers are mfaktc's.
enum class AfterFactor : std::uint8_t { kGoOn = 0, kFinishLevel = 1, kFinishClass = 2 };

struct Command {
  std::variant<WholeQueue, OneJob, VerifyProof, SelfTest, MemTest, Bench> action;
  EngineRequest engine;
  bool show_card = false;
  bool checked = false;
  bool double_check = false;
  std::optional<int> proof_power;                 ///< Else chosen. 0: no proof.
  std::optional<std::uint64_t> proof_disk_bytes;  ///< The most that one test's proof may take.
  std::optional<std::uint64_t> stage_two_bytes;   ///< The most of the card's memory that a stage 2 may keep.
  bool level_by_level = false;                    ///< A Factor= line gives a result for each bit level.
  AfterFactor after_factor = AfterFactor::kFinishLevel;

  bool wait_for_work = false;  ///< An empty queue does not end the run.
  // This process's place among those that one command has started.
  int seat = 0;
  int seats = 1;
  std::optional<int> worker;  ///< AutoPrimeNet's number for it.
  PeerMode peer_mode = PeerMode::kUnknown;

  // From the folder.
  std::filesystem::path work_file = "worktodo.txt";
  bool work_file_given = false;  ///< On the command line, so that no other takes its place.
  std::filesystem::path results_file = "results.txt";
  // For results.
  std::string user;
  std::string computer;

  /// Whether it tests numbers, and not the card.
  [[nodiscard]] bool is_work() const {
    return std::holds_alternative<WholeQueue>(action) || std::holds_alternative<OneJob>(action);
  }
  [[nodiscard]] const std::filesystem::path& folder() const { return engine.folder; }
  /// A path from the folder as users know it, with no "./" before it.
  [[nodiscard]] std::filesystem::path in_folder(const std::filesystem::path& name) const {
    return folder() == "." ? name : folder() / name;
  }
};

/// Returns when the work is finished, or stopped and saved. Throws std::invalid_argument for bad input, and other
/// exceptions for failures; the text of each is one line for the user.
void run_command(const Command& command, const RunContext& context, const GpuDoor& door = {});

}  // namespace lehmer
