// Looks for traces that only CUDALucas, or one of its users, would leave.
#include "cli/takeover.hpp"

#include <algorithm>
#include <string>
#include <system_error>

#include "storage/checkpoint_store.hpp"
#include "storage/file.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

/// We write c<p> too, but only beside a checkpoint of our own.
bool is_foreign_checkpoint(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with('c') && is_made_of(name.substr(1), kDigits) &&
         !CheckpointStore::is_begun(file.parent_path(), "ll-" + name.substr(1));
}

}  // namespace

bool takes_over_from_cudalucas(const Settings& settings) {
  const Command& command = settings.command;
  if (!command.is_work() || settings.touches_no_file()) return false;
  try {
    const fs::path results = command.in_folder(command.results_file);
    return fs::exists(command.in_folder("CUDALucas.ini")) ||
           std::ranges::any_of(fs::directory_iterator(command.folder()), is_foreign_checkpoint) ||
           read_file(results).contains("CUDALucas v");
  } catch (const std::system_error&) {
    return false;  // No such folder or file.
  }
}

}  // namespace lehmer
