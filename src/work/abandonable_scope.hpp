// Marks a long computation on the host that precedes any unsaved work, such as P-1's exponent for a large B1. It never
// counts as a hang, and if it lasts kCpuStopTimeout after a stop signal, the supervisor ends the worker with status 0.
#pragma once

#include "work/supervisor.hpp"

namespace lehmer {

class AbandonableScope {
 public:
  AbandonableScope() { set_cpu_worker(true); }
  AbandonableScope(const AbandonableScope&) = delete;
  AbandonableScope& operator=(const AbandonableScope&) = delete;
  ~AbandonableScope() { set_cpu_worker(was_cpu_worker_); }

 private:
  bool was_cpu_worker_ = is_cpu_worker();
  DeviceWatch watch_;
};

}  // namespace lehmer
