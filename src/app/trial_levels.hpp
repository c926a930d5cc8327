// How a Factor line is cut into jobs.
#pragma once

#include "app/command.hpp"
#include "job/order.hpp"

namespace lehmer {

/// The bit level at which the line's next job ends. A range that we or mfaktc have begun goes on as it began, whatever
/// the settings now say.
[[nodiscard]] int end_of_next_trial(const TrialOrder& line, const Command& command);

}  // namespace lehmer
