// From the settings to running workers: one under a supervisor for each card that was named.
#pragma once

#include <functional>

#include "cli/console.hpp"
#include "cli/log.hpp"
#include "cli/settings.hpp"

namespace lehmer {

/// Returns the exit status, or throws as run_command does.
[[nodiscard]] int run_workers(const Settings& settings, Console& console, Log& log, const GpuDoor& door = {});

/// Calls `action` with a new console, waits for its output, and returns its exit status. An exception becomes one line
/// for the user, and an exit status.
[[nodiscard]] int run_with_console(const std::function<int(Console&)>& action, Log& log);

}  // namespace lehmer
