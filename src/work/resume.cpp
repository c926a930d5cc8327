// Weighs a job's own checkpoints against a peer's. Every foreign file is copied aside before a save can replace it.
#include "work/resume.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "work/abandonable_scope.hpp"
#include "work/auditor.hpp"

namespace lehmer {
namespace {

/// Why the file is passed over without a check, if it is.
std::string reason_to_pass_over(const Snapshot& foreign, const Job& job, const SavedStates& start) {
  if (job.is_finished(foreign)) return "it has no iteration left to do";
  if (!start.newest) return {};
  if (foreign.iteration <= start.newest->state.iteration) return "another checkpoint is as far or further";
  return job.is_strongly_checked() ? "this test's checks would not cover the work in it" : "";
}

/// False if stopped. Throws Fault.
bool vet(const Checkpoint& foreign, const Job& job, const Audit& audit, const RunContext& context) {
  job.check(foreign.state);
  if (!audit.run) return true;
  Auditor auditor(audit);
  auditor.start(foreign);
  while (!context.stop) {
    if (const auto verdict = auditor.verdict(context.policy.step_time)) {
      if (verdict->fault) throw Fault(*verdict->fault);
      return true;
    }
    context.each_step();
  }
  return false;
}

}  // namespace

std::optional<SavedStates> find_start(const Job& job, CheckpointStore& store, const PeerFormat* peer,
                                      const RunContext& context) {
  Observer& observer = context.observer;
  const auto warn = [&](const std::string& text) { observer.warn(text); };
  const auto check = [&](const Snapshot& state) {
    const AbandonableScope scope;
    job.check(state);
    if (state.iteration > job.phase(state).last)
      throw Fault(FaultKind::kImpossibleState, "it is past the last iteration");
  };
  SavedStates start = store.load(check, warn);
  if (start.newest && start.newest->results.empty()) job.require_compatible(start.newest->state);

  bool adopted = false;
  for (ForeignFile& file : store.foreign_files(warn)) {
    Checkpoint& foreign = file.checkpoint;
    const std::string reason = reason_to_pass_over(foreign.state, job, start);
    if (reason.empty()) job.require_compatible(foreign.state);
    const std::string name = file.path.filename();
    observer.note(fmt::format("{} is a {} checkpoint at iteration {}. A copy is kept as {}.", name, peer->program(),
                              foreign.state.iteration, store.keep_copy(file).filename().string()));
    if (!reason.empty()) {
      observer.note(fmt::format("{} is not used: {}.", name, reason));
      continue;
    }
    const Audit audit = peer->audit();
    if (audit.cost >= Seconds(2)) {
      observer.note(fmt::format("Its {} takes about {:.0f} seconds.", audit.name, audit.cost.count()));
    }
    try {
      if (!vet(foreign, job, audit, context)) return std::nullopt;
    } catch (const Fault& fault) {
      warn(fmt::format("The earlier work in {} is wrong, and will be done again: {}.", name, fault.what()));
      continue;
    }
    observer.note(fmt::format("Resuming from {}, which has passed the {}.", name, audit.name));
    if (start.newest) foreign.faults = start.newest->faults;
    if (job.audit().run) start.audited.push_back(foreign);
    start.newest = std::move(foreign);
    adopted = true;
  }
  if (adopted && start.newest) {
    store.save(*start.newest);
    if (job.audit().run) store.save_audited(*start.newest);
  }
  return start;
}

}  // namespace lehmer
