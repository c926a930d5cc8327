// Work on all the host's cores.
#pragma once

#include <cstddef>
#include <functional>

namespace lehmer {

/// How many cores this process may use, by its affinity and its cgroup's CPU quota.
[[nodiscard]] std::size_t host_cores();
/// Calls work(first, end) on pieces of 0 to count, of at least `grain` items, a piece to a core. Passes on what it
/// throws.
void share_out(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace lehmer
