// Hands each action to its part, and runs the single job itself.
#include "app/command.hpp"

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include "app/chosen_engines.hpp"
#include "app/memory_test.hpp"
#include "app/queue.hpp"
#include "app/self_test.hpp"
#include "app/served_files.hpp"
#include "app/task.hpp"
#include "app/verify_proof.hpp"
#include "storage/file.hpp"
#include "work/result_json.hpp"
#include "work/results_file.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

void show_card(int device, Observer& observer, const GpuDoor& door) {
  try {
    const gpu::Card card = choose_card(device, door);
    observer.note(fmt::format(
        "{} {}: compute capability {}.{}, {} multiprocessors at {} MHz, {} MiB at {} MHz, {} KiB shared a block, {}.",
        card_text(card), card.uuid, card.compute_capability / 10, card.compute_capability % 10, card.multiprocessors,
        card.clock_mhz, card.memory_bytes >> 20, card.memory_clock_mhz, card.shared_bytes_per_block >> 10,
        card.drives_display ? "drives a display" : "no display"));
  } catch (const DeviceError& reason) {
    observer.note(fmt::format("There is no card to describe: {}.", reason.what()));
  }
}

/// Nothing if the run is stopped first.
std::unique_ptr<Lease> claim(const std::string& job, const std::filesystem::path& folder, const RunContext& context) {
  Leases leases(folder);
  for (bool told = false; !context.stop; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    Leases::Attempt attempt = leases.take(job);
    if (attempt.lease) return std::move(attempt.lease);
    if (!attempt.doubtful) {
      throw std::runtime_error(fmt::format("{} is already running {} in {}; use --dir for a second test",
                                           attempt.rival.owner(), job, folder.string()));
    }
    if (!std::exchange(told, true)) context.observer.note(waiting_text(job, attempt.rival));
  }
  return nullptr;
}

class Dispatcher {
 public:
  Dispatcher(const Command& command, const RunContext& context, const GpuDoor& door)
      : command_(command), context_(context), door_(door) {}

  void operator()(const WholeQueue& /*queue*/) const { run_queue(command_, context_, door_); }

  void operator()(const OneJob& job) const {
    require_valid(job.order);
    const auto res64 = job.iterations ? try_out(job.order, *job.iterations) : complete(job);
    if (res64 && job.expected) require_res64(*res64, *job.expected, context_.observer);
  }

  void operator()(const VerifyProof& proof) const { verify_proof(proof.file, {command_, context_, door_}); }

  void operator()(const SelfTest& test) const { run_self_test(test.thorough, command_.engine, context_, door_); }

  void operator()(const MemTest& test) const {
    const DeviceWatch watch;
    const gpu::Card card = choose_card(command_.engine.device, door_);
    const auto memory = gpu::make_memory_test(card, bytes_to_test(test));
    context_.observer.note(
        fmt::format("{}: testing {} of its {} MiB.", card_text(card), memory->bytes() >> 20, card.memory_bytes >> 20));
    run_memory_test(*memory, test.passes, context_);
  }

  void operator()(Bench bench) const {
    bench.numbers.engine = command_.engine;
    (bench.variants ? run_thread_bench : run_fft_bench)(bench.numbers, context_, door_);
  }

 private:
  // These two give the last res64, or nothing if the run was stopped.

  [[nodiscard]] std::optional<std::uint64_t> try_out(const Order& order, std::uint64_t iterations) const {
    const Setup setup = set_up(order, {command_, context_, door_, iterations});
    const RunOutcome outcome = run_trial(*setup.job, iterations, context_);
    if (!outcome.finished) return std::nullopt;
    context_.observer.result(trial_json(*setup.job, outcome));
    return setup.job->res64(outcome.good.state);
  }

  [[nodiscard]] std::optional<std::uint64_t> complete(const OneJob& one) const {
    const std::string job = job_name(one.order);
    std::unique_ptr<Lease> lease;
    if (!context_.policy.inject_fault) {
      make_folder(command_.folder());
      lease = claim(job, command_.folder(), context_);
      if (!lease) return std::nullopt;
      remove_our_abandoned_locks(command_.folder());
    }
    const auto [command, notes] = one.submit ? choose_files(command_) : ServedFiles{command_, {}};
    if (lease) const ResultsFile writable(command.in_folder(one.submit ? command.results_file : kLocalResultsFile));
    for (const std::string& note : notes) context_.observer.note(note);
    Task task({.order = one.order, .submit = one.submit}, std::move(lease), command, context_, door_);
    const Stage stage = task.run().complete();
    if (stage == Stage::kLost) throw std::runtime_error(fmt::format("another process has taken over {}", job));
    return stage == Stage::kDone ? std::optional(task.run().res64()) : std::nullopt;
  }

  const Command& command_;
  const RunContext& context_;
  const GpuDoor& door_;
};

}  // namespace

void run_command(const Command& command, const RunContext& context, const GpuDoor& door) {
  if (command.show_card) show_card(command.engine.device, context.observer, door);
  std::visit(Dispatcher(command, context, door), command.action);
}

}  // namespace lehmer
