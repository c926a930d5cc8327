// What is not known is a dash in the table, and null in JSON.
#include "cli/status_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "cli/progress_text.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::array<std::string, 9>;

constexpr std::array kStates{JobState::kRunning, JobState::kStopped, JobState::kQueued, JobState::kSkipped};

const char* name_of(JobState state) {
  constexpr std::array kNames{"running", "stopped", "queued", "skipped"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string place_of(const SurveyedJob& job) {
  return job.work_file.empty() ? "" : fmt::format("{}:{}", job.work_file.string(), job.line);
}

Row row_of(const SurveyedJob& job) {
  Row row{job.job, name_of(job.state), "",           "", job.eta ? duration_text(*job.eta) : "", "",
          "",      job.owner,          place_of(job)};
  if (job.status) {
    const auto& [progress, card, time_left, pace] = *job.status;
    row[2] = fmt::format("{:.2f}%{}{}", percent_done(progress), progress.phase.name.empty() ? "" : " of ",
                         progress.phase.name);
    row[3] = speed_text(progress);
    row[5] = std::to_string(progress.faults);
    row[6] = card.name.empty() ? "CPU" : fmt::format("{} at {}", card.name, card.pci_address);
  }
  for (std::string& cell : row) cell = cell.empty() ? "-" : one_line(cell);
  return row;
}

std::string summary_of(const Survey& survey) {
  std::string text;
  for (const JobState state : kStates) {
    if (const std::size_t count = survey.count(state); count > 0) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name_of(state));
    }
  }
  const bool estimated = std::ranges::any_of(survey.jobs, [](const SurveyedJob& job) { return job.eta.has_value(); });
  if (estimated) {
    text += fmt::format(". Time to finish: {}{}{}", survey.without_estimate > 0 ? "at least " : "",
                        duration_text(survey.time_to_finish),
                        survey.count(JobState::kRunning) == 0 ? ", once a worker runs" : "");
  }
  if (survey.without_estimate > 0) {
    text += fmt::format(". No estimate for {} until such work runs here", survey.without_estimate);
  }
  return text + ".\n";
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const SurveyedJob& job) {
  const JobStatus status = job.status.value_or(JobStatus());
  const Progress& progress = status.progress;
  const auto told = [&](const Json& value) { return job.status ? value : Json(); };
  const Json card{{"name", status.card.name}, {"uuid", status.card.uuid}, {"pci-address", status.card.pci_address}};
  return {{"job", job.job},
          {"state", name_of(job.state)},
          {"exponent", job.exponent == 0 ? Json() : Json(job.exponent)},
          {"phase", text_or_null(progress.phase.name)},
          {"percent", told(percent_done(progress))},
          {"iteration", told(progress.iteration)},
          {"last-iteration", told(progress.last_iteration)},
          {"speed", told(speed_of(progress).value)},
          {"speed-unit", told(speed_of(progress).unit)},
          {"eta-seconds", job.eta ? Json(std::llround(job.eta->count())) : Json()},
          {"errors", told(progress.faults)},
          {"engine", told(progress.engine)},
          {"fft-length", told(progress.length)},
          {"card", status.card.name.empty() ? Json() : card},
          {"owner", text_or_null(job.owner)},
          {"line", text_or_null(place_of(job))},
          {"aid", text_or_null(job.aid)},
          {"reason", text_or_null(job.reason)}};
}

}  // namespace

std::string status_table(const Survey& survey) {
  if (survey.jobs.empty()) return "There is no work here.\n";
  std::vector<Row> rows{{"JOB", "STATE", "DONE", "SPEED", "ETA", "ERRORS", "CARD", "OWNER", "LINE"}};
  std::string skipped;
  for (const SurveyedJob& job : survey.jobs) {
    if (job.state == JobState::kSkipped) {
      skipped += one_line(fmt::format("{}: {} is skipped: {}.", place_of(job), job.job, job.reason)) + '\n';
    } else {
      rows.push_back(row_of(job));
    }
  }
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    std::ranges::transform(row, widths, widths.begin(),
                           [](const std::string& cell, std::size_t width) { return std::max(cell.size(), width); });
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      text += fmt::format("{:{}}  ", row.at(column), widths.at(column));
    }
    text += row.back() + '\n';
  }
  return text + skipped + summary_of(survey);
}

std::string status_json(const Survey& survey) {
  Json queue;
  for (const JobState state : kStates) queue[name_of(state)] = survey.count(state);
  queue["seconds-to-finish"] = std::llround(survey.time_to_finish.count());
  queue["without-estimate"] = survey.without_estimate;
  Json jobs = Json::array();
  for (const SurveyedJob& job : survey.jobs) jobs.push_back(json_of(job));
  const Json all{{"jobs", std::move(jobs)}, {"queue", std::move(queue)}};
  return all.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace lehmer
