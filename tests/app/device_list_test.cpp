// Listing devices whose driver starts late, and MIG instances. Each case runs in a child process, since listing
// installs signal handlers.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "app/card_list.hpp"
#include "cli/workers.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/supervisor.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct DeviceListFixture {
  DeviceListFixture() { settings.command.engine.folder = directory.path(); }

  /// Returns what the workers write to both streams. Null `visible_devices` unsets CUDA_VISIBLE_DEVICES.
  std::string run_and_capture(int expected_status, const char* visible_devices = nullptr) const {
    const pid_t child = start_child([&] {
      unsetenv("CUDA_VISIBLE_DEVICES");
      if (visible_devices != nullptr) setenv("CUDA_VISIBLE_DEVICES", visible_devices, 1);
      if (freopen((directory / "output").c_str(), "w", stdout) == nullptr) return 9;
      dup2(STDOUT_FILENO, STDERR_FILENO);
      Log log;
      return run_with_console([&](Console& console) { return run_workers(settings, console, log, backend); }, log);
    });
    int status = 0;
    waitpid(child, &status, 0);
    std::string output = read_file(directory / "output");
    CAPTURE(output);
    CHECK((WIFEXITED(status) && WEXITSTATUS(status) == expected_status));
    return output;
  }

  static std::string get_visible_devices() {
    const char* const value = std::getenv("CUDA_VISIBLE_DEVICES");
    return value == nullptr ? "" : value;
  }

  TempFolder directory;
  Settings settings;
  GpuDoor backend;
};

TEST_CASE_METHOD(DeviceListFixture, "-d all --wait waits for the driver, and then starts a worker for each device") {
  settings.cards = {"-d", "all"};
  settings.command.wait_for_work = true;
  const int stop_call_index = GENERATE(1, -1);
  int& call_count = *static_cast<int*>(memory_shared_with_workers(sizeof(int)));
  backend.cards = [&]() -> std::vector<gpu::Card> {
    // A worker's call. Stopping each of them ends the command.
    if (!get_visible_devices().empty()) {
      raise(SIGTERM);
      throw DeviceError("not needed");
    }
    const int call_index = call_count++;
    if (call_index == stop_call_index) raise(SIGTERM);
    if (call_index < 2) throw DeviceError("no driver");
    return {{0, "First", "GPU-aa", "0000:01:00.0", "13.0"}, {1, "Second", "GPU-bb", "0000:02:00.0", "13.0"}};
  };
  const std::string output = run_and_capture(0);
  CHECK(output.rfind("Waiting for a usable GPU: no driver.") == 0);
  CHECK(output.contains("Worker [1] has Device 1 (Second") == (stop_call_index < 0));
}

TEST_CASE_METHOD(DeviceListFixture, "a build without GPU code does not wait for a driver") {
  settings.cards = {"-d", "GPU-aa"};
  settings.command.wait_for_work = true;
  backend.cards = []() -> std::vector<gpu::Card> { throw CpuOnlyBuildError("no GPU code"); };
  CHECK(run_and_capture(1) == "lehmer: no usable GPU: no GPU code\n");
}

TEST_CASE_METHOD(DeviceListFixture, "a MIG UUID selects its instance, whether or not CUDA enumerates it by default") {
  // As the driver does, it shows the first instance that the variable names, and no prefix tells it from a GPU.
  backend.cards = []() -> std::vector<gpu::Card> {
    const std::string visible = get_visible_devices();
    const std::string digits = visible.empty() ? "a1" : visible.substr(4, 2);
    if (visible.starts_with("GPU-") || (digits != "a1" && digits != "b2")) throw DeviceError("no device");
    return {{0, "A100 MIG 1g.5gb", "GPU-" + digits, "0000:01:00.0", "13.0"}};
  };
  write_file(directory / "worktodo.txt", "");
  settings.command.show_card = true;
  backend.safe_lengths = [](const gpu::Card&, gpu::Method, Exponent) { return std::vector<std::uint32_t>(); };

  settings.cards = {"-d", "mig-B2"};
  CHECK_THAT(run_and_capture(0), ContainsSubstring("GPU-b2: compute capability"));
  CHECK_THAT(run_and_capture(0, "MIG-a1,MIG-b2"), ContainsSubstring("GPU-b2: compute capability"));
  CHECK_THAT(run_and_capture(2, "MIG-a1"), ContainsSubstring("no device MIG-B2 among the visible ones"));

  settings.cards = {"-d", "MIG-a1,MIG-b2"};
  const std::string output = run_and_capture(0);
  for (const char* uuid : {"GPU-a1", "GPU-b2"}) CHECK(output.contains(fmt::format("{}: compute capability", uuid)));

  settings.cards = {"-d", "MIG-c3"};
  CHECK_THAT(run_and_capture(2), ContainsSubstring("no device MIG-C3"));
}

}  // namespace
}  // namespace lehmer::test
