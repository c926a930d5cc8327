// A hung kernel or a sticky CUDA error ends only with its process. So the work runs in a child, the worker, under a
// parent that makes no CUDA call, watches it, and starts another, which resumes from the checkpoints.
//
// The two share a page of memory: the stop flag, which a signal to either sets; whether the worker is waiting for the
// card, and which card it has; the restarts that no job has counted yet; and the text of the error that ended the
// worker. The worker dies with its parent.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>

#include "job/job.hpp"

namespace lehmer {

struct SupervisorPolicy {
  int max_restarts = 5;
  /// A worker that has lasted this long starts the count anew: a card that fails once a week is worth restarting.
  Seconds forgive_time{3600};
  /// Before the first restart, for the driver to recover. It doubles each time.
  Seconds pause{1};
  /// Once a stop is asked for, the card gets no longer than this.
  Seconds stop_patience{10};
};

/// After a stop signal, how long a computation on the CPU may continue before it is abandoned.
inline constexpr Seconds kCpuStopTimeout{1.25};

/// Gets the flag that SIGINT, SIGTERM, SIGHUP and SIGUSR1 set, and returns the exit status.
using Work = std::function<int(std::atomic<bool>& stop)>;

/// Runs `work` in a worker and returns its status. Call it before any thread or CUDA call.
///
/// A worker is replaced if it hangs, dies of a signal, or throws DeviceError after the card has done some work; `warn`
/// hears of it, in the parent. Any other exception, and the last of those failures, is thrown here with its text: as
/// std::invalid_argument if it was one, else as std::runtime_error. In both processes, a closed pipe or a limit on file
/// sizes makes a write fail, and no longer ends the process. A worker that runs out of memory, in C++, in GMP or by the
/// kernel's OOM killer, is not replaced: the error is "out of memory".
int supervise(const Work& work, const std::function<void(const std::string&)>& warn,
              const SupervisorPolicy& policy = {});

/// From now on, SIGINT, SIGTERM, SIGHUP and SIGUSR1 set this flag. supervise() does the same, with a new one.
const std::atomic<bool>& catch_stop_signals();
/// The value of the latest such flag, or false if there is none.
[[nodiscard]] bool is_stop_requested();

/// In a worker, on any thread: calls `last_action` and ends the process without unwinding the stack. To supervise(), it
/// is as if the work had returned 0, or had thrown what `last_action` throws.
[[noreturn]] void exit_worker(const std::function<void()>& last_action);
/// Ends any process with status 1 and the error "out of memory". It allocates nothing.
[[noreturn]] void exit_out_of_memory();

/// In a worker: declares whether it computes on the CPU alone. If so, a DeviceWatch never times out, since nothing can
/// hang; and one that lasts kCpuStopTimeout after a stop signal ends the worker with status 0, so it must not enclose
/// unsaved work.
void set_cpu_worker(bool is_cpu_only);
[[nodiscard]] bool is_cpu_worker();

/// Starts a process that ends with the status that `life` returns, or with this one. Throws std::system_error.
[[nodiscard]] pid_t start_child(const std::function<int()>& life);

/// The process that the user started: the parent, in a worker, and else this one. A worker whose parent is gone is as
/// good as dead, though the system may take a moment to clear it away.
[[nodiscard]] pid_t supervisor_pid();

/// Zeroed memory that this process shares with its later workers. Never freed.
[[nodiscard]] void* memory_shared_with_workers(std::size_t bytes);

/// In a worker: the restarts since this was last called, in any worker. Elsewhere 0.
[[nodiscard]] int take_uncounted_restarts();

/// In a worker: the UUID that keep_to_card() last got, in any worker. Else empty.
[[nodiscard]] std::string kept_card();
void keep_to_card(const std::string& uuid);

/// Stands around calls that wait for the card: if it lasts longer than `patience`, the worker has hung. For the thread
/// that drives the card. Watches may nest, and do nothing without a supervisor.
class DeviceWatch {
 public:
  /// Enough to start the driver, compile kernels and plan transforms.
  static constexpr Seconds kSetUpTime{300};

  explicit DeviceWatch(Seconds patience = kSetUpTime);
  DeviceWatch(const DeviceWatch&) = delete;
  DeviceWatch& operator=(const DeviceWatch&) = delete;
  ~DeviceWatch();

  /// Tells that the card has done work, so that a later DeviceError is worth a restart.
  static void card_works();

 private:
  double outer_patience_ = 0;
};

}  // namespace lehmer
