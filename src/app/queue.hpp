// Works through the work file: always the first line that we can do and nobody else has.
//
// The card takes the next job as soon as one has done its last iteration. That one keeps its lease, and is tended from
// the next one's steps until its closing check has passed and the locks have let its result through.
#pragma once

#include "app/command.hpp"

namespace lehmer {

/// Returns when it is stopped or, unless it is to wait, no line is left for this process. Throws std::invalid_argument
/// if it is not to wait and there is no work file, or only lines that must be refused.
void run_queue(const Command& command, const RunContext& context, const GpuDoor& door);

}  // namespace lehmer
