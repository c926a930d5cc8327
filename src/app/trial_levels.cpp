// A range is in the name of its checkpoint, so the folder tells which are begun.
#include "app/trial_levels.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "storage/checkpoint_store.hpp"
#include "storage/mfaktc_format.hpp"

namespace lehmer {
namespace {

/// The levels below 2^40 * p take a card a second or so in all, and share a result.
constexpr int kQuickBits = 40;

}  // namespace

int end_of_next_trial(const TrialOrder& line, const Command& command) {
  const std::filesystem::path& folder = command.folder();
  for (TrialOrder part = line; part.to_bits > part.from_bits; --part.to_bits) {
    if (CheckpointStore::is_begun(folder, job_name(part)) || exists(folder / mfaktc_file_name(part)))
      return part.to_bits;
  }
  if (!command.level_by_level) return line.to_bits;
  return std::min(line.to_bits, std::max(line.from_bits + 1, std::bit_width(line.p) + kQuickBits));
}

}  // namespace lehmer
