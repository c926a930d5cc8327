// The file is read anew for each job, so the only things remembered are the jobs in hand and what the user was told.
#include "app/queue.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <list>
#include <set>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <unordered_set>
#include <utility>
#include <vector>

#include "app/served_files.hpp"
#include "app/task.hpp"
#include "job/blob_store.hpp"
#include "storage/file.hpp"
#include "work/leftovers.hpp"
#include "work/results_file.hpp"
#include "work/supervisor.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLookTime{1};
constexpr std::chrono::minutes kTidyTime{1};
constexpr std::chrono::milliseconds kNapTime{5};
constexpr std::chrono::milliseconds kDiskFullRetryInterval{250};
/// Finished jobs that may wait for a check or a lock. Each holds its last state in memory.
constexpr std::size_t kMostInHand = 32;
/// Skipped lines that are named between one job and the next.
constexpr std::size_t kMostNamed = 50;

class Queue {
 public:
  Queue(const Command& command, const RunContext& context, const GpuDoor& door)
      : command_(command),
        outer_(context),
        context_{context.observer, context.stop, context.policy, [this] { each_step(); }},
        door_(door),
        file_(command.in_folder(command.work_file)),
        name_(file_.path().string()),
        leases_(command.folder()),
        leftovers_(command.folder(), leases_, context.observer) {}

  /// Also returns between two jobs, once `is_outdated`.
  void run(const std::function<bool()>& is_outdated) {
    require_start();
    take_additions();
    name_bad_lines();
    while (!context_.stop) {
      try {
        if (!run_iteration(is_outdated)) return;
      } catch (const std::system_error& error) {
        if (!should_retry(error)) {
          finish_final_checks();
          throw;
        }
        tell_once(fmt::format("The queue waits for disk space: {}.", error.what()));
        if (!command_.wait_for_work) require_delivery();
        std::this_thread::sleep_for(kDiskFullRetryInterval);
      }
    }
    // Under a stop this waits for nothing: it repeats a save that failed, and says that a result is still to come.
    for (const Held& held : in_hand_) {
      if (held->run().stage() != Stage::kComputing) held->run().complete();
    }
  }

 private:
  using Held = std::unique_ptr<Task>;

  struct Claim {
    WorkEntry entry;
    Assignment assignment;
    std::unique_ptr<Lease> lease;
    std::string signature;
  };

  /// Runs one job, or waits once. False if the run is over.
  bool run_iteration(const std::function<bool()>& is_outdated) {
    if (!has_recovered_results_) leftovers_.gather();
    has_recovered_results_ = true;
    tend();
    if (!has_results_due() && is_outdated()) return false;
    if (redo_one() || start_one()) return true;
    // Another worker may have died in its last moments since the start.
    if (gathering_due_) leftovers_.gather();
    gathering_due_ = false;
    if (!must_wait() && !command_.wait_for_work) {
      require_delivery();
      // One of several cards stays while another works, to take its job up if it fails.
      if (!has_results_due() && (!taken_by_neighbour_ || command_.seats == 1)) {
        conclude();
        return false;
      }
    }
    idle();
    return true;
  }

  [[nodiscard]] bool should_retry(const std::system_error& error) const {
    return is_disk_full(error) && !context_.stop && (command_.wait_for_work || has_results_due());
  }

  /// Before an I/O error ends the run: shows the verdicts of the finished jobs, and writes them where possible.
  void finish_final_checks() {
    for (const Held& held : in_hand_) {
      try {
        while (!context_.stop && held->run().tend() == Stage::kAuditing) std::this_thread::sleep_for(kNapTime);
      } catch (const std::system_error&) {
        continue;  // The caller reports the first error.
      }
    }
  }

  [[nodiscard]] bool has_results_due() const { return !in_hand_.empty() || !leftovers_.is_empty(); }

  /// With nothing else to do, results that cannot be written are left in their checkpoints, for the next start.
  void require_delivery() const {
    std::string failure = leftovers_.is_empty() ? "" : leftovers_.failure();
    for (const Held& held : in_hand_) {
      if (held->failure().empty()) return;
      failure = held->failure();
    }
    if (!failure.empty()) throw std::runtime_error(failure);
  }

  void require_start() const {
    file_.require_usable(command_.in_folder(command_.results_file));
    if (command_.wait_for_work) {
      make_folder(command_.folder());
    } else if (!fs::exists(file_.path()) && !fs::exists(file_.additions()) && !file_.is_locked()) {
      const std::string other_work = fs::is_directory(command_.folder()) ? describe_unserved_work(command_) : "";
      if (!other_work.empty()) {
        throw std::invalid_argument(fmt::format("there is no work file {}.{}", quote(name_), other_work));
      }
      throw std::invalid_argument(fmt::format(
          "there is no work file {}; give an exponent, as in 'lehmer 1257787', or see lehmer -h", quote(name_)));
    }
    if (fs::is_directory(file_.path())) throw std::invalid_argument(quote(name_) + " is a folder, not a work file");
    // A wrong device is the command's fault, and must not be blamed on each line in turn.
    const DeviceWatch watch;
    const EngineRequest device{.kind = command_.engine.kind, .device = command_.engine.device};
    static_cast<void>(choose_engine(device, 3, 1, door_));
  }

  void take_additions() {
    next_look_ = Clock::now() + kLookTime;
    additions_locked_ = false;
    merge_error_.clear();
    try {
      if (Clock::now() >= next_tidying_) {
        next_tidying_ = Clock::now() + kTidyTime;
        remove_our_abandoned_locks(command_.folder());
      }
      if (const std::size_t count = file_.take_additions(); count > 0) {
        context_.observer.note(fmt::format("Lines moved from {} to {}: {}.", file_.additions().string(), name_, count));
      }
    } catch (const Locked& obstacle) {
      additions_locked_ = true;
      tell_once(fmt::format("The new work in {} waits, since {}.", file_.additions().string(), obstacle.what()));
    } catch (const std::exception& error) {
      merge_error_ = error.what();
      tell_once(fmt::format("No work was added: {}.", merge_error_));
    }
  }

  /// False if no line is free, and the run is not stopped.
  bool start_one() {
    locked_ = file_.is_locked();
    doubt_.clear();
    taken_by_others_ = 0;
    taken_by_neighbour_ = false;
    if (in_hand_.size() >= kMostInHand) return false;
    take_additions();
    std::optional<Claim> claim = claim_next(/*urgent=*/true);
    if (!claim) claim = claim_next(/*urgent=*/false);
    locked_ |= file_.is_locked();
    if (!claim) return context_.stop;
    start(std::move(*claim));
    return true;
  }

  /// The first free job among the urgent lines, or among the others.
  std::optional<Claim> claim_next(bool urgent) {
    std::optional<Claim> claim;
    const auto enough = [&](const WorkEntry& entry) {
      if (!entry.work) refuse(entry, entry.refusal);
      const std::optional<Assignment> next =
          entry.work && is_urgent(entry.work->order) == urgent ? open_job(entry, *entry.work) : std::nullopt;
      if (!next) return context_.stop.load();
      const std::string job = job_name(next->order);
      Leases::Attempt attempt = leases_.take(job);
      if (attempt.lease) {
        claim = {entry, *next, std::move(attempt.lease), signature_of(entry)};
        return true;
      }
      ++taken_by_others_;
      taken_by_neighbour_ |= attempt.rival.presence() == Presence::kRunning;
      if (attempt.doubtful) doubt_ = waiting_text(job, attempt.rival);
      // After a reboot that was us, and our job is worth the wait.
      return attempt.doubtful && attempt.rival.presence() == Presence::kEarlierBoot;
    };
    file_.scan(enough, urgent ? kUrgentKeyword : "");
    return claim;
  }

  /// Urgent work that has come since the running job began takes the card from it.
  void look_for_urgent_work() {
    if (running_is_urgent_ || in_hand_.size() >= kMostInHand) return;
    try {
      context_.policy.give_way |= claim_next(/*urgent=*/true).has_value();
    } catch (const std::exception&) {
      return;  // The running job does not need the file just now.
    }
  }

  /// Whether work may yet come free, though the latest look found none.
  bool must_wait() {
    if (!doubt_.empty()) tell_once(doubt_);
    if (locked_) {
      // The holder may be adding lines. Trying the lock also breaks one that was abandoned.
      try {
        const FileLock lock(file_.path());
      } catch (const Locked& obstacle) {
        tell_once(fmt::format("Waiting for work, since {}.", obstacle.what()));
      }
    }
    if (command_.wait_for_work && !has_results_due() && !std::exchange(told_of_waiting_, true)) {
      context_.observer.note(fmt::format("Waiting for work in {}.{}", name_, describe_unserved_work(command_)));
    }
    return locked_ || additions_locked_ || !doubt_.empty();
  }

  void start(Claim claim) {
    // Another worker may have finished it between our reading of the file and our lease.
    const std::string job = job_name(claim.assignment.order);
    const std::vector<WorkLine> lines = file_.find(claim.assignment.line.value_or(WorkKey()));
    const auto line =
        std::ranges::find(lines, job, [&](const WorkLine& work) { return job_name(next_job(work, command_).order); });
    if (line == lines.end()) return;
    // So that this shows before the work, and not after.
    if (!worked_) const ResultsFile writable(command_.in_folder(command_.results_file));
    Command command = command_;
    if (line->length_hint) command.engine.hint = line->length_hint;
    running_is_urgent_ = is_urgent(line->order);
    if (claim.assignment.skips_pm1) record_skipped_pm1(*line);
    try {
      compute(std::make_unique<Task>(claim.assignment, std::move(claim.lease), std::move(command), context_, door_));
    } catch (const std::invalid_argument& refusal) {
      refuse(claim.entry, refusal.what(), claim.signature);
    }
  }

  /// Marks the line's P-1 as done. Its test starts also if that fails, so no other program's lock delays it.
  void record_skipped_pm1(const WorkLine& line) {
    context_.observer.note(
        fmt::format("P-1 of M{} is skipped: no bounds would save more time than they cost.", exponent_of(line.order)));
    try {
      file_.tick_off({job_name(line.order), line.aid}, 1, get_pm1_amendment(line), FileLock(file_.path()));
    } catch (const std::runtime_error& error) {
      context_.observer.note(fmt::format("Its line is not amended: {}.", error.what()));
    }
  }

  void compute(Held held) {
    context_.policy.give_way = false;
    const Stage stage = held->run().compute();
    worked_ = gathering_due_ = true;
    told_of_waiting_ = false;
    named_ = 0;
    if (stage < Stage::kDone) in_hand_.push_back(std::move(held));
  }

  /// True if a job whose closing check failed had the card again.
  bool redo_one() {
    const auto failed = std::ranges::find(in_hand_, Stage::kComputing, [](Held& held) { return held->run().stage(); });
    if (failed == in_hand_.end()) return false;
    Held held = std::move(*failed);
    in_hand_.erase(failed);
    compute(std::move(held));
    return true;
  }

  /// True if a job has moved on in a way that calls for a new look at the queue.
  bool tend() {
    const std::size_t before = in_hand_.size();
    bool needs_card = false;
    in_hand_.remove_if([&](Held& held) {
      JobRun& run = held->run();
      if (run.stage() != Stage::kComputing) run.tend();
      needs_card |= run.stage() == Stage::kComputing;
      // The rest of an earlier line comes before the job that has filled the wait.
      context_.policy.give_way |= held->leaves_more() && !running_is_urgent_;
      return run.stage() >= Stage::kDone;
    });
    const bool delivered = leftovers_.tend();
    worked_ |= delivered;
    return needs_card || delivered || in_hand_.size() < before;
  }

  void each_step() {
    outer_.each_step();
    try {
      tend();
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(error.what());  // It is not the running job's line that is bad.
    }
    if (Clock::now() < next_look_) return;
    take_additions();
    look_for_urgent_work();
  }

  void idle() {
    if (in_hand_.empty()) leave_cards();  // So that others may time their transforms. The next job enters again.
    const Clock::time_point end = Clock::now() + kLookTime;
    while (Clock::now() < end && !context_.stop && !tend()) {
      outer_.each_step();
      std::this_thread::sleep_for(kNapTime);
    }
  }

  void conclude() const {
    if (!merge_error_.empty() && is_there(file_.additions())) {
      throw std::runtime_error(fmt::format("the work in {} is left, since it cannot be moved to {}: {}",
                                           file_.additions().string(), name_, merge_error_));
    }
    const std::string skipped_lines = describe_skipped_lines();
    if (!worked_ && taken_by_others_ == 0 && !skipped_lines.empty()) {
      throw std::invalid_argument(fmt::format("no line of {} can be done", name_));
    }
    std::string summary = skipped_lines;
    if (taken_by_others_ > 0) summary += fmt::format(" Other processes have the rest of {}.", name_);
    if (summary.empty()) summary = fmt::format("No work is left in {}.", name_);
    context_.observer.note(std::string(trimmed(summary + describe_unserved_work(command_))));
  }

  /// Empty if the file has no line that was skipped.
  [[nodiscard]] std::string describe_skipped_lines() const {
    constexpr std::size_t kMaxListedLines = 10;
    std::size_t line_count = 0;
    std::vector<std::size_t> line_numbers;
    file_.scan([&](const WorkEntry& entry) {
      const bool is_skipped = refused_.contains(entry.text) || refused_.contains(signature_of(entry));
      if (is_skipped && ++line_count <= kMaxListedLines) line_numbers.push_back(entry.number);
      return false;
    });
    if (line_count == 0) return {};
    if (line_count == 1) {
      return fmt::format("One line of {} is left, skipped for the reason given above: now line {}.", name_,
                         line_numbers.front());
    }
    return fmt::format("{} lines of {} are left, skipped for the reasons given above: now lines {}{}.", line_count,
                       name_, fmt::join(line_numbers, ", "), line_count > kMaxListedLines ? " and later ones" : "");
  }

  [[nodiscard]] bool is_in_hand(const std::string& job) const {
    return std::ranges::any_of(in_hand_, [&](const Held& held) { return held->name() == job; });
  }

  /// An order is checked only now, since that takes too long for all of a long queue.
  std::optional<Assignment> open_job(const WorkEntry& entry, const WorkLine& line) {
    if (refused_.contains(entry.text) || refused_.contains(signature_of(entry))) return std::nullopt;
    try {
      require_valid(line.order);
      Assignment next = next_job(line, command_);
      if (is_in_hand(job_name(next.order))) return std::nullopt;
      require_valid(next.order);
      return next;
    } catch (const std::invalid_argument& refusal) {
      refuse(entry, refusal.what());
      return std::nullopt;
    }
  }

  /// While the user is still watching, and not days later when their turn comes.
  void name_bad_lines() {
    file_.scan([&](const WorkEntry& entry) {
      if (!entry.work) refuse(entry, entry.refusal);
      return false;
    });
  }

  /// All that a refusal may hang on: the line, and the file that its job starts from, which may yet arrive.
  [[nodiscard]] std::string signature_of(const WorkEntry& entry) const {
    const auto* const cert = entry.work ? std::get_if<CertOrder>(&entry.work->order) : nullptr;
    if (cert == nullptr) return entry.text;
    const fs::path start = command_.in_folder(start_file_of(*cert));
    std::error_code missing;
    return fmt::format("{}\n{} {}", entry.text, fs::file_size(start, missing),
                       fs::last_write_time(start, missing).time_since_epoch().count());
  }

  void refuse(const WorkEntry& entry, const std::string& reason, const std::string& signature = {}) {
    if (!refused_.insert(signature.empty() ? entry.text : signature).second) return;
    Observer& observer = context_.observer;
    if (++named_ <= kMostNamed) {
      observer.warn(fmt::format("{} line {}: {} is skipped: {}.", name_, entry.number, quote(entry.text), reason));
    } else if (named_ == kMostNamed + 1) {
      observer.warn(fmt::format("More lines of {} are skipped, from line {} on.", name_, entry.number));
    }
  }

  void tell_once(const std::string& text) {
    if (told_.insert(text).second) context_.observer.note(text);
  }

  const Command& command_;
  const RunContext& outer_;
  const RunContext context_;
  const GpuDoor& door_;
  const WorkFile file_;
  const std::string name_;
  Leases leases_;
  Leftovers leftovers_;

  std::list<Held> in_hand_;
  std::unordered_set<std::string> refused_;  ///< By their text, so that a corrected line is tried again.
  std::set<std::string> told_;
  bool worked_ = false;
  bool has_recovered_results_ = false;
  bool gathering_due_ = false;
  bool told_of_waiting_ = false;
  bool running_is_urgent_ = false;
  std::size_t named_ = 0;
  Clock::time_point next_look_;
  Clock::time_point next_tidying_;

  // What the latest look found.
  bool additions_locked_ = false;
  std::string merge_error_;  ///< Why the lines of the add file could not be moved.
  bool locked_ = false;
  std::string doubt_;  ///< About a lease whose owner may be dead.
  std::size_t taken_by_others_ = 0;
  bool taken_by_neighbour_ = false;  ///< By a process on this host.
};

}  // namespace

void run_queue(const Command& command, const RunContext& context, const GpuDoor& door) {
  for (bool again = true; again;) {
    const ServedFiles served = choose_files(command);
    for (const std::string& note : served.notes) context.observer.note(note);
    again = false;
    // One that waits outlives changes to AutoPrimeNet's settings, and may have been started before there were any.
    const auto is_outdated = [&] {
      if (!command.wait_for_work) return false;
      const Command& old = served.command;
      const Command now = choose_files(command).command;
      if (now.peer_mode == PeerMode::kUnknown && old.peer_mode != PeerMode::kUnknown) return false;
      again = now.peer_mode != old.peer_mode || now.work_file != old.work_file || now.results_file != old.results_file;
      return again;
    };
    Queue(served.command, context, door).run(is_outdated);
  }
}

}  // namespace lehmer
