// Starts audits, times them, and decides which earlier state can still be trusted.
#include "work/auditor.hpp"

#include <algorithm>
#include <ctime>
#include <thread>
#include <tuple>
#include <utility>

namespace lehmer {
namespace {

constexpr std::size_t kStatesKept = 2;
/// A state can pass an inconclusive audit and yet be wrong. Once all that follows from it has failed this often, it is
/// given up, but never the last one: a card that has gone bad fails just the same, and must not cost the whole test.
constexpr int kTriesFromOneState = 2;

Seconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Auditor::Auditor(Audit audit, std::vector<Checkpoint> passed) : audit_(std::move(audit)) {
  for (Checkpoint& checkpoint : passed) passed_.push_back(std::make_shared<Checkpoint>(std::move(checkpoint)));
}

bool Auditor::is_due(std::uint64_t iteration, Seconds per_iteration, double share) const {
  const std::uint64_t seen = passed_.empty() ? 0 : passed_.back()->state.iteration;
  return audit_.run && !is_busy() && iteration > seen &&
         per_iteration * static_cast<double>(iteration - seen) * share >= audit_.cost;
}

void Auditor::start(Checkpoint checkpoint) {
  candidate_ = std::make_shared<Checkpoint>(std::move(checkpoint));
  std::packaged_task<std::pair<Values, Seconds>()> task([run = audit_.run, candidate = candidate_] {
    Values findings = run(candidate->state);
    return std::pair(std::move(findings), thread_cpu_time());
  });
  running_ = task.get_future();
  std::thread(std::move(task)).detach();
}

std::optional<Auditor::Verdict> Auditor::verdict(Seconds patience) {
  if (!is_busy() || running_.wait_for(patience) != std::future_status::ready) return std::nullopt;
  State candidate = std::move(candidate_);
  const std::uint64_t iteration = candidate->state.iteration;
  Values findings;
  try {
    std::tie(findings, audit_.cost) = running_.get();
  } catch (const Fault& fault) {
    if (failures_++ == 0) failed_iteration_ = iteration;
    if (failures_ > kTriesFromOneState && !audit_.conclusive && passed_.size() > 1) passed_.pop_back();
    return Verdict{iteration, fault};
  }
  if (iteration >= failed_iteration_) failures_ = 0;
  const auto is_new = [&](const Values::value_type& finding) {
    const auto held = candidate->state.values.find(finding.first);
    return held == candidate->state.values.end() || held->second != finding.second;
  };
  if (std::ranges::none_of(findings, is_new)) findings.clear();
  if (!findings.empty()) {
    Checkpoint amended = *candidate;
    for (const auto& [name, value] : findings) amended.state.values[name] = value;
    candidate = std::make_shared<Checkpoint>(std::move(amended));
  }
  passed_.push_back(std::move(candidate));
  while (passed_.size() > kStatesKept) passed_.erase(passed_.begin());
  return Verdict{iteration, std::nullopt, std::move(findings)};
}

}  // namespace lehmer
