// The CPUs and memory that this process may use: the machine's, less what its cgroups, affinity and rlimits deny it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>

namespace lehmer {

/// The tightest limits of a process's cgroups and of their ancestors, in cgroup v1 or v2.
struct CgroupLimits {
  std::uint64_t memory_bytes = std::numeric_limits<std::uint64_t>::max();
  std::size_t cpu_count = std::numeric_limits<std::size_t>::max();  ///< The CPU quota, rounded up.
};

/// `root` is the directory that contains proc and sys. A file that is missing or has no number sets no limit.
[[nodiscard]] CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");
/// How many processes of this process's memory cgroup the kernel's OOM killer has killed. 0 if that is unknown.
[[nodiscard]] std::uint64_t read_oom_kill_count(const std::filesystem::path& root = "/");

/// The least of the physical memory, the cgroup limit, RLIMIT_AS and RLIMIT_DATA, in bytes.
[[nodiscard]] std::uint64_t get_host_memory_limit();
/// The size for one cache or table in host memory: `max_bytes`, or a quarter of the memory limit if that is less.
[[nodiscard]] std::uint64_t get_host_memory_budget(std::uint64_t max_bytes);

}  // namespace lehmer
