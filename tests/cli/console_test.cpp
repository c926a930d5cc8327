// Output that is blocked, fails, or quotes control characters.
#include "cli/console.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <functional>
#include <string>

#include "cli/user.hpp"
#include "cli/workers.hpp"
#include "work/supervisor.hpp"

namespace lehmer::test {
namespace {

namespace fs = std::filesystem;

/// A worker under a supervisor, whose standard output is a pipe that is read only on request.
class PipeFixture {
 public:
  /// Returns once `action` has returned in the worker.
  explicit PipeFixture(const std::function<void(Console&)>& action) {
    REQUIRE(pipe(pipe_.data()) == 0);
    pid_ = start_child([&] {
      close(pipe_[0]);
      dup2(pipe_[1], STDOUT_FILENO);
      dup2(open((directory_ / "stderr").c_str(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
      Log log;
      const auto run_worker = [&](Console& console) {
        const auto work = [&](const std::atomic<bool>& /*stop*/) {
          action(console);
          write_file(directory_ / "finished", "");
          return 0;
        };
        return supervise(work, {});
      };
      return run_with_console(run_worker, log);
    });
    close(pipe_[1]);
    poll_until([&] { return fs::exists(directory_ / "finished"); }, "the worker to finish");
  }
  PipeFixture(const PipeFixture&) = delete;
  PipeFixture& operator=(const PipeFixture&) = delete;
  ~PipeFixture() { close_pipe(); }

  [[nodiscard]] std::string read_output() const {
    std::string output;
    std::array<char, 1 << 16> chunk{};
    for (ssize_t size = 0; (size = read(pipe_[0], chunk.data(), chunk.size())) > 0;) {
      output.append(chunk.data(), static_cast<std::size_t>(size));
    }
    return output;
  }
  [[nodiscard]] std::string read_errors() const { return read_file(directory_ / "stderr"); }
  void close_pipe() { close(std::exchange(pipe_[0], -1)); }
  void send_sigterm() const { kill(pid_, SIGTERM); }

  [[nodiscard]] int wait_for_exit() const {
    int status = 0;
    poll_until([&] { return waitpid(pid_, &status, WNOHANG) > 0; }, "the process to exit");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  TempFolder directory_;
  std::array<int, 2> pipe_{};
  pid_t pid_ = 0;
};

std::string format_line(int index) { return fmt::format("{:0999}\n", index); }

TEST_CASE("a pipe that is read late gets every message and result in order, and a count of the dropped reports") {
  constexpr int kReportCount = 6000;
  constexpr int kResultCount = 100;
  PipeFixture fixture([](Console& console) {
    for (int index = 0; index < kReportCount; ++index) {
      console.write_text(Console::Stream::kOutput, format_line(index), Console::Priority::kProgress);
    }
    console.write_text(Console::Stream::kOutput, "bar", Console::Priority::kRedraw);
    console.write_text(Console::Stream::kOutput, "message\n");
    for (int index = 0; index < kResultCount; ++index) console.write_result(format_line(index));
  });
  const std::string output = fixture.read_output();
  CHECK(fixture.wait_for_exit() == 0);

  const int written_count = static_cast<int>(output.find('L') / format_line(0).size());
  REQUIRE((written_count > 4000 && written_count < kReportCount));
  std::string expected;
  for (int index = 0; index < written_count; ++index) expected += format_line(index);
  expected += fmt::format("Lines dropped while the output was blocked: {}.\nmessage\n", kReportCount - written_count);
  for (int index = 0; index < kResultCount; ++index) expected += format_line(index);
  CHECK((output == expected));
}

TEST_CASE("a blocked or closed pipe ends with status 1 only if it has missed a result") {
  const bool has_result = GENERATE(false, true);
  const bool is_closed = GENERATE(false, true);
  PipeFixture fixture([&](Console& console) {
    for (int index = 0; index < 2000; ++index) console.write_text(Console::Stream::kOutput, format_line(index));
    if (has_result) console.write_result("{}\n");
  });
  if (is_closed) {
    fixture.close_pipe();
  } else {
    fixture.send_sigterm();
  }
  CHECK(fixture.wait_for_exit() == (has_result ? 1 : 0));
  CHECK(fixture.read_errors().contains("cannot write standard output") == has_result);
}

TEST_CASE_METHOD(User, "on a terminal that Ctrl-S has paused, the queue continues and a stop saves") {
  Program program(folder.path(), {"--engine", "cpu", "--wait", "-x", "10"}, Program::Output::kTerminal);
  program.await("Waiting for work");
  program.type("\x13");
  write("new.txt", "Test=4423\nTest=3021377\n");
  fs::rename(folder / "new.txt", folder / "worktodo.txt");
  poll_until([&] { return fs::exists(folder / "ll-3021377.status"); }, "the second job to start");
  const bool is_resumed = GENERATE(false, true);
  if (is_resumed) {
    program.type("\x11");
    program.await("M4423 is prime");
  }
  program.signal(SIGTERM);
  const Ending ending = program.finish();
  CHECK(ending.status == 0);
  CHECK(ending.out.contains("Stopped at iteration") == is_resumed);
  CHECK(results().size() == 1);
  CHECK(fs::exists(folder / "ll-3021377.ckpt"));
}

TEST_CASE_METHOD(User, "control characters in a file name reach neither the screen nor the log") {
  const std::string name = "a\x1b[2J\nforged\r\u009b\u2028\u00e9.txt";
  write(name, "Test=11\nbad\n");
  const Ending ending = run({name, "--engine", "cpu"});
  for (const std::string& text : {ending.out + ending.err, read("lehmer.log"), run({"status", name}).out}) {
    CHECK_THAT(text, ContainsSubstring("a?[2J?forged???\u00e9.txt"));
    for (const char* forbidden : {"\x1b", "\r", "\u009b", "\u2028", "\nforged", "] forged"}) {
      CHECK_THAT(text, !ContainsSubstring(forbidden));
    }
  }
}

TEST_CASE_METHOD(User, "a pipe in place of the log does not block, and the advice after a prime has no escapes") {
  REQUIRE(mkfifo((folder / "lehmer.log").c_str(), 0600) == 0);
  const Ending ending = run({"127"});
  CHECK(ending.status == 0);
  CHECK(ending.out.contains(": lehmer ll 127 --dir"));
}

}  // namespace
}  // namespace lehmer::test
