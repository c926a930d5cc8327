// The thread polls the stop flag, which a signal handler in another process may set.
#include "work/stop_watchdog.hpp"

#include <chrono>
#include <condition_variable>
#include <stop_token>
#include <utility>

#include "work/supervisor.hpp"

namespace lehmer {

std::jthread StopWatchdog::start_thread(const std::atomic<bool>& stop, std::function<void()> save) {
  if (!is_cpu_worker()) return {};
  return std::jthread([this, &stop, save = std::move(save)](const std::stop_token& token) {
    using SteadyClock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kPollInterval{50};
    std::condition_variable_any timer;
    std::unique_lock lock(mutex_);
    for (SteadyClock::time_point stop_time = SteadyClock::now(); !token.stop_requested();) {
      if (!stop) stop_time = SteadyClock::now();
      if (is_interruptible_ && SteadyClock::now() - stop_time >= kCpuStopTimeout) exit_worker(save);
      timer.wait_for(lock, token, kPollInterval, [] { return false; });
    }
  });
}

void StopWatchdog::set_interruptible(bool is_interruptible) {
  const std::scoped_lock lock(mutex_);
  is_interruptible_ = is_interruptible;
}

}  // namespace lehmer
