// One list of fields serves both directions.
#include "work/job_status.hpp"

#include <nlohmann/json.hpp>

namespace lehmer {
namespace {

using Json = nlohmann::ordered_json;

/// Far past any job, and short of what a count of seconds can hold.
constexpr double kLargestFigure = 1e15;

template <class Status, class Visit>
void each_field(Status& status, const Visit& visit) {
  auto& progress = status.progress;
  visit("number", progress.subject);
  visit("exponent", progress.exponent);
  visit("phase", progress.phase.name);
  visit("iteration", progress.iteration);
  visit("last-iteration", progress.last_iteration);
  visit("seconds-per-iteration", progress.per_iteration);
  visit("credit", progress.phase.credit);
  visit("credit-unit", progress.phase.credit_unit);
  visit("errors", progress.faults);
  visit("engine", progress.engine);
  visit("fft-length", progress.length);
  visit("card", status.card.name);
  visit("uuid", status.card.uuid);
  visit("pci-address", status.card.pci_address);
  visit("seconds-left", status.time_left);
  visit("seconds-per-effort", status.pace);
}

Json encode_status_value(const auto& value) { return value; }
Json encode_status_value(Seconds time) { return time.count(); }

bool take(const Json& json, auto& value) {
  json.get_to(value);
  return true;
}

bool take(const Json& json, Seconds& time) {
  time = Seconds(json.get<double>());
  return time.count() >= 0 && time.count() < kLargestFigure;
}

}  // namespace

std::string encode_status(const JobStatus& status) {
  Json json;
  each_field(status, [&](const char* name, const auto& value) { json[name] = encode_status_value(value); });
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

std::optional<JobStatus> decode_status(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    JobStatus status;
    bool sound = true;
    each_field(status, [&](const char* name, auto& value) { sound &= take(json.at(name), value); });
    return sound && status.progress.iteration <= status.progress.last_iteration ? std::optional(status) : std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace lehmer
