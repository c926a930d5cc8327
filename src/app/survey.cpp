// A job that has not begun gets its time from the like job with the nearest exponent. The lines of each file are then
// dealt out as its workers would take them: each to the one that is free first.
#include "app/survey.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "app/assignment.hpp"
#include "app/effort.hpp"
#include "app/served_files.hpp"
#include "app/setup.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/file.hpp"
#include "work/lease.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

/// Some 3000 years. No longer time is told.
constexpr Seconds kLongestEstimate{1e11};

class Surveyor {
 public:
  explicit Surveyor(Command command) : command_(std::move(command)), leases_(command_.folder()) {
    for (const std::string& job : CheckpointStore::saved_jobs(command_.folder()))
      begun_[job] = {job, JobState::kStopped};
    for (const auto& [job, holder] : leases_.holders()) {
      begun_[job] = {.job = job, .state = JobState::kRunning, .owner = holder.owner()};
    }
    for (auto& [job, entry] : begun_) read_status(entry);
  }

  void add_file(const fs::path& name) {
    std::vector<std::vector<Piece>> lines;
    WorkFile(command_.in_folder(name)).scan([&](const WorkEntry& entry) {
      const std::size_t first = survey_.jobs.size();
      lines.push_back(add_line(entry));
      for (std::size_t index = first; index < survey_.jobs.size(); ++index) {
        survey_.jobs[index].work_file = name;
        survey_.jobs[index].line = entry.number;
        if (entry.work) survey_.jobs[index].aid = entry.work->aid;
      }
      return false;
    });
    std::erase_if(lines, [](const auto& pieces) { return pieces.empty(); });
    // A worker may hold a job that waits for its check beside the one that has its card.
    std::map<std::string, Seconds> busy_until;
    for (const std::vector<Piece>& line : lines) {
      const std::string& owner = survey_.jobs[line.front().index].owner;
      if (!owner.empty()) busy_until[owner] = schedule(line, busy_until[owner]);
    }
    std::multiset<Seconds> free_at;
    for (const auto& [owner, time] : busy_until) free_at.insert(time);
    if (free_at.empty()) free_at.emplace();
    for (const std::vector<Piece>& line : lines) {
      if (!survey_.jobs[line.front().index].owner.empty()) continue;
      free_at.insert(schedule(line, free_at.extract(free_at.begin()).value()));
    }
  }

  /// One that has stopped is in no queue, and will not end by itself.
  void add_other_jobs() {
    for (auto& [name, job] : std::exchange(begun_, {})) {
      survey_.jobs.push_back(job);
      if (job.state == JobState::kRunning) schedule({{survey_.jobs.size() - 1, time_left_of(job)}}, {});
    }
  }

  Survey take() { return std::move(survey_); }

 private:
  struct Piece {
    std::size_t index = 0;  ///< In the survey.
    std::optional<Seconds> time;
  };

  struct Sample {
    Family family;
    Exponent exponent;
    Seconds pace;
  };

  void read_status(SurveyedJob& job) {
    try {
      job.status = decode_status(read_file(command_.in_folder(status_file_of(job.job))));
    } catch (const std::system_error&) {
      return;  // It has told nothing yet.
    }
    if (!job.status) return;
    job.exponent = job.status->progress.exponent;
    if (job.status->pace > Seconds::zero()) samples_.push_back({family_of(job.job), job.exponent, job.status->pace});
  }

  static std::optional<Seconds> time_left_of(const SurveyedJob& job) {
    if (!job.status || job.status->progress.per_iteration == Seconds::zero()) return std::nullopt;
    return job.status->time_left;
  }

  std::vector<Piece> add_line(const WorkEntry& entry) {
    std::vector<Order> orders;
    try {
      if (!entry.work) throw std::invalid_argument(entry.refusal);
      orders = jobs_of(*entry.work);
    } catch (const std::invalid_argument& refusal) {
      survey_.jobs.push_back({.job = quote(entry.text), .state = JobState::kSkipped, .reason = refusal.what()});
    }
    std::vector<Piece> pieces;
    for (const Order& order : orders) {
      auto begun = begun_.extract(job_name(order));
      SurveyedJob job = begun ? std::move(begun.mapped()) : SurveyedJob{job_name(order)};
      job.exponent = exponent_of(order);
      const std::optional<Seconds> told = time_left_of(job);
      pieces.push_back({survey_.jobs.size(), told ? told : estimate(order, family_of(job.job))});
      survey_.jobs.push_back(std::move(job));
    }
    return pieces;
  }

  /// The line's next job, and what is left after it if that finds no factor.
  [[nodiscard]] std::vector<Order> jobs_of(const WorkLine& line) const {
    // ECM's check may test the number for primality.
    if (!std::holds_alternative<EcmOrder>(line.order)) require_valid(line.order);
    const Assignment next = next_job(line, command_);
    if (next.amendment.empty()) return {next.order};
    require_valid(next.order);
    Order rest = line.order;
    if (auto* const trial = std::get_if<TrialOrder>(&rest)) trial->from_bits = std::get<TrialOrder>(next.order).to_bits;
    return {next.order, rest};
  }

  std::optional<Seconds> estimate(const Order& order, Family family) {
    const auto distance = [&](const Sample& sample) {
      return sample.family == family ? std::abs(std::log(1.0 * sample.exponent / exponent_of(order))) : HUGE_VAL;
    };
    const auto nearest = std::ranges::min_element(samples_, {}, distance);
    if (nearest == samples_.end() || nearest->family != family) return std::nullopt;
    return nearest->pace * efforts_.of(order);
  }

  /// Returns when their worker is free again.
  Seconds schedule(const std::vector<Piece>& pieces, Seconds start) {
    for (const auto& [index, time] : pieces) {
      if (time && start + *time < kLongestEstimate) {
        survey_.jobs[index].eta = start += *time;
      } else {
        ++survey_.without_estimate;
      }
    }
    survey_.time_to_finish = std::max(survey_.time_to_finish, start);
    return start;
  }

  const Command command_;
  const Leases leases_;
  std::map<std::string, SurveyedJob> begun_;  ///< Until a line is found for them.
  std::vector<Sample> samples_;
  Efforts efforts_;
  Survey survey_;
};

}  // namespace

std::size_t Survey::count(JobState state) const {
  return static_cast<std::size_t>(std::ranges::count(jobs, state, &SurveyedJob::state));
}

Survey survey_folder(const Command& asked) {
  if (!fs::is_directory(asked.folder()))
    throw std::invalid_argument("there is no folder " + quote(asked.folder().string()));
  const Command command = choose_files(asked).command;
  if (const fs::path file = command.in_folder(command.work_file); asked.work_file_given && !fs::is_regular_file(file)) {
    throw std::invalid_argument("there is no work file " + quote(file.string()));
  }
  Surveyor surveyor(command);
  surveyor.add_file(command.work_file);
  if (asked.worker) return surveyor.take();
  for (const fs::path& file : workers_files(command.folder())) {
    if (file != command.work_file) surveyor.add_file(file);
  }
  surveyor.add_other_jobs();
  return surveyor.take();
}

}  // namespace lehmer
