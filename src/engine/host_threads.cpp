#include "engine/host_threads.hpp"

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

#include "engine/host_limits.hpp"

namespace lehmer {

std::size_t host_cores() {
  static const std::size_t cpu_quota = read_cgroup_limits().cpu_count;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::min(cpu_quota, static_cast<std::size_t>(CPU_COUNT(&allowed)));
}

void share_out(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t pieces = std::clamp<std::size_t>(count / grain, 1, host_cores());
  std::vector<std::future<void>> others;
  for (std::size_t piece = 1; piece < pieces; ++piece) {
    others.push_back(std::async(std::launch::async, work, count * piece / pieces, count * (piece + 1) / pieces));
  }
  work(0, count / pieces);
  for (std::future<void>& other : others) other.get();
}

}  // namespace lehmer
