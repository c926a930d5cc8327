// Limits from cgroup trees that are laid out in a temporary directory, and from rlimits.
#include "engine/host_limits.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <string>

#include "engine/cpu_engine.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

struct CgroupFixture {
  void create_file(const std::string& name, const std::string& text) const {
    make_folder((root / name).parent_path());
    write_file(root / name, text);
  }

  test::TempFolder root;
};

TEST_CASE_METHOD(CgroupFixture, "cgroup v2: the tightest limit of any ancestor applies") {
  create_file("proc/self/cgroup", "0::/jobs/job:1/step\n");
  create_file("sys/fs/cgroup/jobs/job:1/step/memory.max", "max\n");
  create_file("sys/fs/cgroup/jobs/job:1/step/cpu.max", "max 100000\n");
  CHECK(read_cgroup_limits(root.path()).memory_bytes == CgroupLimits().memory_bytes);
  CHECK(read_cgroup_limits(root.path()).cpu_count == CgroupLimits().cpu_count);
  CHECK(read_oom_kill_count(root.path()) == 0);

  create_file("sys/fs/cgroup/jobs/memory.max", "8000000000\n");
  create_file("sys/fs/cgroup/jobs/job:1/memory.high", "6000000000\n");
  create_file("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  create_file("sys/fs/cgroup/jobs/job:1/cpu.max", "800000 100000\n");
  create_file("sys/fs/cgroup/other/memory.max", "1\n");
  create_file("sys/fs/cgroup/jobs/job:1/step/memory.events", "low 0\nmax 9\noom 4\noom_kill 2\noom_group_kill 0\n");
  create_file("sys/fs/cgroup/jobs/memory.events", "oom_kill 7\n");
  CHECK(read_cgroup_limits(root.path()).memory_bytes == 6'000'000'000);
  CHECK(read_cgroup_limits(root.path()).cpu_count == 3);
  CHECK(read_oom_kill_count(root.path()) == 2);
}

TEST_CASE_METHOD(CgroupFixture, "cgroup v1: a container's own cgroup is found at the mount point") {
  create_file("proc/self/cgroup", "5:cpuset:/a\n4:memory:/docker/12ab\n3:cpu,cpuacct:/docker/12ab\n0::/\n");
  create_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
  create_file("sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n");
  create_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  create_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(read_cgroup_limits(root.path()).memory_bytes == 512 << 20);
  CHECK(read_cgroup_limits(root.path()).cpu_count == CgroupLimits().cpu_count);
  CHECK(read_oom_kill_count(root.path()) == 3);
  create_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(read_cgroup_limits(root.path()).cpu_count == 1);
}

TEST_CASE("the CPU engine offers a quarter of the memory limit to stage 2") {
  const pid_t child = start_child([] {
    const rlimit limit{200 << 20, 200 << 20};
    const auto engine = make_cpu_engine(127);
    return setrlimit(RLIMIT_DATA, &limit) == 0 && engine->room().free_bytes == 50 << 20 ? 0 : 1;
  });
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace lehmer
