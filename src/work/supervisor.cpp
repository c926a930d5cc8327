// The parent's loop, and the worker's way in and out.
#include "work/supervisor.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <new>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/host_limits.hpp"

namespace lehmer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick{100};
/// A process that is stuck inside the driver does not even die.
constexpr Seconds kTimeToDie{30};
constexpr std::string_view kOutOfMemory = "out of memory";

enum class Error : std::uint8_t { kNone, kBadInput, kDevice, kOther };

struct SharedPage {
  std::atomic<bool> stop;
  std::atomic<bool> card_has_worked;
  std::atomic<bool> is_cpu_only;
  bool restarted;
  int uncounted_restarts;
  std::array<char, 128> card;
  std::atomic<double> patience;        ///< In seconds. 0 while the worker does not wait for the card.
  std::atomic<std::uint64_t> changes;  ///< Of `patience`: tells one wait from the next.
  Error error;
  std::array<char, 2048> error_text;
  pid_t parent;
};
static_assert(std::atomic<double>::is_always_lock_free, "signal handlers and other processes use the page");

/// Null before the first supervise(). Never unmapped, since a signal may come at any time.
SharedPage*& page() {
  static constinit SharedPage* shared = nullptr;
  return shared;
}

[[noreturn]] void fail(const char* action) { throw std::system_error(errno, std::generic_category(), action); }

void request_stop(int /*signal*/) { page()->stop = true; }

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

double set_patience(double seconds) {
  if (page() == nullptr) return 0;
  const double before = page()->patience.exchange(seconds);
  ++page()->changes;
  return before;
}

bool is_worker() { return supervisor_pid() != getpid(); }

void leave_text(std::span<char> place, std::string_view text) {
  place[text.copy(place.data(), place.size() - 1)] = '\0';
}

void leave_error(Error error, std::string_view text) {
  leave_text(page()->error_text, text);
  page()->error = error;
}

int be_worker(const Work& work) {
  try {
    return work(page()->stop);
  } catch (const std::invalid_argument& error) {
    leave_error(Error::kBadInput, error.what());
  } catch (const DeviceError& error) {
    leave_error(Error::kDevice, error.what());
  } catch (const std::bad_alloc&) {
    leave_error(Error::kOther, kOutOfMemory);
  } catch (const std::system_error& error) {
    // std::thread and std::async throw this bare code when they cannot map a stack.
    const bool is_thread_error = error.what() == std::generic_category().message(EAGAIN);
    leave_error(Error::kOther, is_thread_error ? "out of memory or threads" : error.what());
  } catch (const std::exception& error) {
    leave_error(Error::kOther, error.what());
  }
  return 1;
}

/// Sleeps for a tick at most. Returns the time that the worker has had: a suspended parent or machine does not count.
Seconds nap() {
  const Clock::time_point began = Clock::now();
  const timespec tick{0, std::chrono::nanoseconds(kTick).count()};
  nanosleep(&tick, nullptr);
  return std::min<Seconds>(Clock::now() - began, kTick);
}

void put_down(pid_t worker) {
  kill(worker, SIGKILL);
  for (Seconds waited{}; waitpid(worker, nullptr, WNOHANG) == 0; waited += nap()) {
    if (waited > kTimeToDie) throw std::runtime_error("the card hangs, and its worker process cannot be ended");
  }
}

/// The worker's exit status, with a note if it was abandoned; or else why another might do better.
struct Ending {
  std::optional<int> status;
  std::string failure;
};

Ending ending_of(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    return {std::nullopt, fmt::format("the worker process died of signal {}", WTERMSIG(wait_status))};
  }
  const std::string text = page()->error_text.data();
  if (page()->error == Error::kNone) return {WEXITSTATUS(wait_status), {}};
  // What the first worker accepted has not become bad input: a card that is being reset is "no such device".
  if (page()->error == Error::kBadInput && !page()->restarted) throw std::invalid_argument(text);
  if (page()->error != Error::kOther && page()->card_has_worked) return {std::nullopt, text};
  throw std::runtime_error(text);
}

Ending watch(pid_t worker, const SupervisorPolicy& policy, std::uint64_t oom_kill_count) {
  std::uint64_t changes = page()->changes;
  bool stopping = false;
  for (Seconds waited{};; waited += nap()) {
    int status = 0;
    const pid_t ended = waitpid(worker, &status, WNOHANG);
    if (ended < 0) fail("cannot wait for the worker process");
    if (ended > 0) {
      if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && read_oom_kill_count() > oom_kill_count) {
        throw std::runtime_error(fmt::format("{}: the kernel has killed the worker process", kOutOfMemory));
      }
      return ending_of(status);
    }

    // A set-up that is long under way still gets its time after a stop.
    if (!stopping && page()->stop) {
      stopping = true;
      waited = {};
    }
    const Seconds patience(page()->patience);
    if (const std::uint64_t now = page()->changes; now != changes || patience == Seconds::zero()) {
      changes = now;
      waited = {};
    } else if (page()->is_cpu_only) {
      if (!stopping || waited < kCpuStopTimeout) continue;
      put_down(worker);
      return {0, "Stopped during the set-up."};
    } else if (waited > (stopping ? std::min(patience, policy.stop_patience) : patience)) {
      put_down(worker);
      return {std::nullopt, fmt::format("the card has not answered for {:.0f} seconds", waited.count())};
    }
  }
}

Ending run_worker(const Work& work, const SupervisorPolicy& policy) {
  page()->error = Error::kNone;
  set_patience(0);
  page()->is_cpu_only = false;
  const std::uint64_t oom_kill_count = read_oom_kill_count();
  return watch(start_child([&] { return be_worker(work); }), policy, oom_kill_count);
}

}  // namespace

const std::atomic<bool>& catch_stop_signals() {
  const bool is_reusable = page() != nullptr && !is_worker();
  page() = new (is_reusable ? page() : memory_shared_with_workers(sizeof(SharedPage))) SharedPage{};
  page()->parent = getpid();
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) handle(signal, request_stop);
  if (!is_ignored(SIGHUP)) handle(SIGHUP, request_stop);  // Under nohup, a logout is no reason to stop.
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, SIG_IGN);
  handle(SIGCHLD, [](int /*signal*/) {});  // Cuts the parent's nap short.
  return page()->stop;
}

bool is_stop_requested() { return page() != nullptr && page()->stop; }

void exit_worker(const std::function<void()>& last_action) {
  _exit(be_worker([&](const std::atomic<bool>& /*stop*/) {
    last_action();
    return 0;
  }));
}

void exit_out_of_memory() {
  if (is_worker()) {
    leave_error(Error::kOther, kOutOfMemory);
  } else {
    std::fputs("lehmer: out of memory\n", stderr);
  }
  _exit(1);
}

void set_cpu_worker(bool is_cpu_only) {
  if (is_worker()) page()->is_cpu_only = is_cpu_only;
}

bool is_cpu_worker() { return is_worker() && page()->is_cpu_only; }

pid_t start_child(const std::function<int()>& life) {
  std::fflush(nullptr);  // Or both processes would write what is buffered.
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a worker process");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int status = getppid() == parent ? life() : 1;
  std::fflush(nullptr);
  _exit(status);  // No static destructors: an abandoned audit may still run, and the driver's could hang.
}

int supervise(const Work& work, const std::function<void(const std::string&)>& warn, const SupervisorPolicy& policy) {
  catch_stop_signals();
  for (int restarts = 0;; ++restarts) {
    const Clock::time_point began = Clock::now();
    const Ending ending = run_worker(work, policy);
    if (ending.status) {
      if (!ending.failure.empty() && warn) warn(ending.failure);
      return *ending.status;
    }
    if (Clock::now() - began >= policy.forgive_time) restarts = 0;
    if (policy.max_restarts == 0) throw std::runtime_error(ending.failure);
    if (restarts == policy.max_restarts) {
      throw std::runtime_error(fmt::format("gave up after {} restarts: {}", restarts, ending.failure));
    }
    if (!page()->stop) {
      warn(fmt::format("The work has broken off: {}. Restart {} of {} resumes from the last checkpoint.",
                       ending.failure, restarts + 1, policy.max_restarts));
    }
    for (Seconds left = policy.pause * (1 << restarts); left > Seconds::zero() && !page()->stop;) left -= nap();
    if (page()->stop) throw std::runtime_error(ending.failure);
    page()->restarted = true;
    ++page()->uncounted_restarts;
  }
}

pid_t supervisor_pid() { return page() != nullptr ? page()->parent : getpid(); }

void* memory_shared_with_workers(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("cannot share memory with a worker");
  return memory;
}

int take_uncounted_restarts() { return is_worker() ? std::exchange(page()->uncounted_restarts, 0) : 0; }

std::string kept_card() { return is_worker() ? page()->card.data() : ""; }

void keep_to_card(const std::string& uuid) {
  if (is_worker()) leave_text(page()->card, uuid);
}

DeviceWatch::DeviceWatch(Seconds patience) : outer_patience_(set_patience(patience.count())) {}

DeviceWatch::~DeviceWatch() { set_patience(outer_patience_); }

void DeviceWatch::card_works() {
  if (page() != nullptr) page()->card_has_worked = true;
}

}  // namespace lehmer
