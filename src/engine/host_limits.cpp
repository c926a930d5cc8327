// Reads the cgroup hierarchies at their standard mount points. A container may mount its own cgroup there while
// /proc/self/cgroup gives the host's path, which the walk up to the mount point also covers.
#include "engine/host_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace lehmer {
namespace {

namespace fs = std::filesystem;

/// The directories of this process's cgroup for `controller` and of its ancestors, innermost first in each hierarchy.
std::vector<fs::path> list_cgroup_directories(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string id, controllers, cgroup; std::getline(membership, id, ':') &&
                                            std::getline(membership, controllers, ':') &&
                                            std::getline(membership, cgroup);) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && !("," + controllers + ",").contains("," + controller + ",")) continue;
    const fs::path mount_point = root / "sys/fs/cgroup" / (is_v2 ? "" : controller);
    for (fs::path path = fs::path(cgroup).relative_path(); !path.empty(); path = path.parent_path()) {
      directories.push_back(mount_point / path);
    }
    directories.push_back(mount_point);
  }
  return directories;
}

/// The number at `index` among the words of `file`. 0 for a missing file, and for "max" and -1, which mean no limit.
std::uint64_t read_number(const fs::path& file, int index = 0) {
  std::ifstream stream(file);
  std::int64_t number = 0;
  for (; index >= 0; --index) stream >> number;
  return stream && number > 0 ? static_cast<std::uint64_t>(number) : 0;
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  for (const fs::path& directory : list_cgroup_directories(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      const std::uint64_t bytes = read_number(directory / name);
      if (bytes > 0) limits.memory_bytes = std::min(limits.memory_bytes, bytes);
    }
  }
  const auto apply_quota = [&](std::uint64_t quota, std::uint64_t period) {
    if (quota > 0 && period > 0) limits.cpu_count = std::min(limits.cpu_count, (quota + period - 1) / period);
  };
  for (const fs::path& directory : list_cgroup_directories(root, "cpu")) {
    apply_quota(read_number(directory / "cpu.max"), read_number(directory / "cpu.max", 1));
    apply_quota(read_number(directory / "cpu.cfs_quota_us"), read_number(directory / "cpu.cfs_period_us"));
  }
  return limits;
}

std::uint64_t read_oom_kill_count(const fs::path& root) {
  for (const fs::path& directory : list_cgroup_directories(root, "memory")) {
    for (const char* name : {"memory.events", "memory.oom_control"}) {
      std::ifstream counters(directory / name);
      std::uint64_t count = 0;
      for (std::string key; counters >> key >> count;) {
        if (key == "oom_kill") return count;
      }
    }
  }
  return 0;
}

std::uint64_t get_host_memory_limit() {
  static const std::uint64_t cgroup_bytes = read_cgroup_limits().memory_bytes;
  const auto physical_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::uint64_t bytes = std::min(physical_bytes, cgroup_bytes);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  }
  return bytes;
}

std::uint64_t get_host_memory_budget(std::uint64_t max_bytes) {
  return std::min(max_bytes, get_host_memory_limit() / 4);
}

}  // namespace lehmer
