// Readings fall on round iterations, so that two runs can be compared line by line.
#include "work/timetable.hpp"

#include <algorithm>
#include <limits>

namespace lehmer {
namespace {

constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();
constexpr double kLeastTrust = 1.0 / 8;
/// At each reading. So twenty good ones make up for a fault.
constexpr double kTrustRegained = 1.035;

std::uint64_t next_due(const Cadence& cadence, std::uint64_t iteration, Seconds since_last) {
  if (cadence.iterations == 0 || since_last < cadence.at_least) return kNever;
  return (iteration / cadence.iterations + 1) * cadence.iterations;
}

}  // namespace

Seconds Timetable::spacing() const {
  const Seconds longest = std::max(trust_ * policy_.report_time, policy_.first_report_time);
  return costly_ ? longest : std::clamp(Seconds(Clock::now() - started_) / 2, policy_.first_report_time, longest);
}

Step Timetable::plan_pause(std::uint64_t iteration) const {
  const Clock::time_point now = Clock::now();
  return {iteration, true, now - last_report_ >= spacing(), now - last_save_ >= policy_.save_time};
}

Step Timetable::plan(std::uint64_t iteration, std::uint64_t limit, const Pacer& pacer) const {
  const Clock::time_point now = Clock::now();
  const Seconds apart = spacing();
  const Cadence timed{pacer.recent() > Seconds::zero() ? round_number_from(apart / pacer.recent()) : 0, apart / 2};
  const std::uint64_t timed_at = next_due(timed, iteration, now - last_reading_);
  Cadence reports = policy_.report_every;
  if (costly_ && reports.at_least > Seconds::zero()) reports.at_least = std::max(reports.at_least, apart);
  const std::uint64_t report_at = next_due(reports, iteration, now - last_report_);
  const std::uint64_t save_at = next_due(policy_.save_every, iteration, now - last_save_);
  const std::uint64_t most = policy_.polite_iterations > 0 ? policy_.polite_iterations : kNever;

  Step step{std::min({iteration + std::min(pacer.step_size(), most), limit, timed_at, report_at, save_at})};
  step.save = step.end == save_at || now - last_save_ >= policy_.save_time;
  step.read = step.save || step.end == timed_at || step.end == report_at;
  step.report = policy_.report_every.iterations > 0 ? step.end == report_at : step.read;
  step.insist = (step.end == report_at && policy_.report_every.at_least == Seconds::zero()) ||
                (step.end == save_at && policy_.save_every.at_least == Seconds::zero());
  return step;
}

void Timetable::record_fault() { trust_ = std::max(trust_ / 2, kLeastTrust); }

void Timetable::record(const Step& step) {
  trust_ = std::min(trust_ * kTrustRegained, 1.0);
  last_reading_ = Clock::now();
  if (step.report) last_report_ = last_reading_;
  if (step.save) last_save_ = last_reading_;
}

}  // namespace lehmer
