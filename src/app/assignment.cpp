// The rules for which of a line's jobs comes next.
#include "app/assignment.hpp"

#include <filesystem>

#include "app/trial_levels.hpp"
#include "math/pm1_bounds.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/cudalucas_format.hpp"

namespace lehmer {
namespace {

bool is_begun(const Order& test, const std::filesystem::path& folder) {
  const bool by_cudalucas =
      std::holds_alternative<LucasOrder>(test) && exists(folder / cudalucas_file_names(exponent_of(test)).front());
  return by_cudalucas || CheckpointStore::is_begun(folder, job_name(test));
}

bool is_worth_running(const Pm1Order& order, const Command& command) {
  return order.b1 || order.b2 || pm1::is_profitable(order) || is_begun(order, command.folder());
}

}  // namespace

std::string get_pm1_amendment(const WorkLine& line) {
  return std::holds_alternative<LucasOrder>(line.order) ? "1" : "0";
}

Assignment next_job(const WorkLine& line, const Command& command) {
  Assignment next{line.order, true, WorkKey{job_name(line.order), line.aid}};
  if (line.factor_first && !is_begun(line.order, command.folder())) {
    next.skips_pm1 = !is_worth_running(*line.factor_first, command);
    if (next.skips_pm1) return next;
    next.order = *line.factor_first;
    next.amendment = get_pm1_amendment(line);
  }
  if (auto* const trial = std::get_if<TrialOrder>(&next.order)) {
    const int level = end_of_next_trial(*trial, command);
    if (level < trial->to_bits) next.amendment = std::to_string(trial->to_bits = level);
    next.factor_ends_line = command.after_factor != AfterFactor::kGoOn;
  }
  return next;
}

}  // namespace lehmer
