// Which work file and results file a command serves. Each of AutoPrimeNet's modes has its own names, and a result in
// any other file would never be sent. So names that the user has left at their defaults follow its prime.ini.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/command.hpp"

namespace lehmer {

struct ServedFiles {
  Command command;  ///< With those names, its worker's number, and AutoPrimeNet's mode.
  std::vector<std::string> notes;
};

[[nodiscard]] ServedFiles choose_files(Command command);

/// The proof power that PrimeNet has requested, which AutoPrimeNet keeps in prime.ini.
[[nodiscard]] std::optional<int> read_primenet_proof_power(const std::filesystem::path& directory);

/// A sentence for each work file of the directory that has work and that `command` does not serve, after a space each.
[[nodiscard]] std::string describe_unserved_work(const Command& command);

/// Makes it serve worktodo-N.txt and results-N.txt.
void set_worker(Command& command, int worker);

/// The worktodo-N.txt that the folder has, by N.
[[nodiscard]] std::vector<std::filesystem::path> workers_files(const std::filesystem::path& folder);

}  // namespace lehmer
