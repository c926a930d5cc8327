// Bounds the latency of a stop while the CPU does the work. One GMP multiplication takes seconds at a large exponent, a
// Gerbicz check takes dozens of them, and none can be interrupted. So a second thread saves the last valid state and
// ends the worker process.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace lehmer {

class StopWatchdog {
 public:
  /// Marks a call that the watchdog may abandon. The destructor never returns once the watchdog has fired, so `save`
  /// has exclusive access to whatever the calling thread uses only outside such calls.
  class InterruptibleScope {
   public:
    explicit InterruptibleScope(StopWatchdog& watchdog) : watchdog_(watchdog) { watchdog_.set_interruptible(true); }
    InterruptibleScope(const InterruptibleScope&) = delete;
    InterruptibleScope& operator=(const InterruptibleScope&) = delete;
    ~InterruptibleScope() { watchdog_.set_interruptible(false); }

   private:
    StopWatchdog& watchdog_;
  };

  /// While the returned thread exists: once `stop` has been set for kCpuStopTimeout, calls exit_worker(save) within an
  /// InterruptibleScope. There is no thread unless is_cpu_worker().
  [[nodiscard]] std::jthread start_thread(const std::atomic<bool>& stop, std::function<void()> save);

 private:
  void set_interruptible(bool is_interruptible);

  std::mutex mutex_;
  bool is_interruptible_ = false;
};

}  // namespace lehmer
