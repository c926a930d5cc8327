// Starts the program with its streams in files, or its standard output on a pseudo-terminal.
#include "cli/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <thread>

#include "storage/file.hpp"

namespace lehmer::test {
namespace {

using namespace std::chrono_literals;

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

void poll_until(const std::function<bool()>& done, const std::string& what) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain for " + what);
    std::this_thread::sleep_for(2ms);
  }
}

Program::Program(const std::filesystem::path& folder, const Words& words, Output output) {
  std::string out = streams_ / "out";
  const std::string err = streams_ / "err";
  if (output == Output::kTerminal) {
    terminal_ = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal_ < 0 || grantpt(terminal_) != 0 || unlockpt(terminal_) != 0) throw std::runtime_error("no terminal");
    out = ptsname(terminal_);
    // Wide enough for the bar at any speed.
    const winsize size{.ws_row = 24, .ws_col = 120, .ws_xpixel = 0, .ws_ypixel = 0};
    ioctl(terminal_, TIOCSWINSZ, &size);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, terminal_ < 0 ? "/dev/null" : out.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT | O_NOCTTY, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

  // The tests themselves may run under nohup.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | (terminal_ < 0 ? 0 : POSIX_SPAWN_SETSID));

  Words arguments{LEHMER_PROGRAM};
  arguments.insert(arguments.end(), words.begin(), words.end());
  Words environment{"CUDA_VISIBLE_DEVICES=", "TERM=xterm"};
  if (const char* const libraries = std::getenv("LD_LIBRARY_PATH")) {
    environment.push_back(std::string("LD_LIBRARY_PATH=") + libraries);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, LEHMER_PROGRAM, &actions, &attributes, pointers_to(arguments).data(),
                                pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " LEHMER_PROGRAM);
  child_ = child;
}

Program::~Program() {
  if (child_) {
    kill(*child_, SIGKILL);
    waitpid(*child_, nullptr, 0);
  }
  if (terminal_ >= 0) close(terminal_);
}

const std::string& Program::output() {
  if (terminal_ < 0) return output_ = read_file(streams_ / "out");
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(terminal_, chunk.data(), chunk.size())) > 0;) {
    output_.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return output_;
}

void Program::await(const std::string& text) {
  poll_until([&] { return output().contains(text); }, text);
}

void Program::signal(int number) const {
  if (child_) kill(*child_, number);
}

void Program::type(const std::string& keys) const {
  if (write(terminal_, keys.data(), keys.size()) < 0) throw std::runtime_error("there is no terminal to type on");
}

Ending Program::finish() {
  int status = 0;
  poll_until(
      [&] {
        output();  // A terminal that nobody reads would block the program.
        return !child_ || waitpid(*child_, &status, WNOHANG) > 0;
      },
      "the program to end");
  child_.reset();
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), output(), read_file(streams_ / "err")};
}

}  // namespace lehmer::test
