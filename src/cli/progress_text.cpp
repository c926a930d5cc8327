// Formats progress. Figures keep their widths, so that the lines of a log form columns.
#include "cli/progress_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "job/notation.hpp"

namespace lehmer {
namespace {

constexpr std::size_t kNarrowestBar = 5;
constexpr std::size_t kWidestBar = 40;

std::string position_text(const Progress& progress) {
  const std::string last = std::to_string(progress.last_iteration);
  return fmt::format("{:6.2f}%  {:{}}/{}", percent_done(progress), progress.iteration, last.size(), last);
}

std::string pace_text(const Progress& progress) {
  return fmt::format("{}{}  ETA {}",
                     progress.phase.credit_unit.empty() ? fmt::format("round-off {:.4f}  ", progress.max_roundoff) : "",
                     speed_text(progress), duration_text(time_left(progress)));
}

}  // namespace

double fraction_done(const Progress& progress) {
  if (progress.last_iteration == 0) return 1;
  return static_cast<double>(progress.iteration) / static_cast<double>(progress.last_iteration);
}

double percent_done(const Progress& progress) { return std::floor(fraction_done(progress) * 10000) / 100; }

Speed speed_of(const Progress& progress) {
  const Phase& phase = progress.phase;
  const Seconds time = progress.per_iteration;
  if (phase.credit_unit.empty()) return {std::chrono::duration<double, std::micro>(time).count(), "us/iter"};
  return {time > Seconds::zero() ? phase.credit / time.count() : 0, phase.credit_unit};
}

std::string speed_text(const Progress& progress) {
  const auto [value, unit] = speed_of(progress);
  const int decimals_of_credit = value < 100 ? 2 : 0;
  return fmt::format("{:.{}f} {}", value, progress.phase.credit_unit.empty() ? 1 : decimals_of_credit, unit);
}

std::string duration_text(Seconds time) {
  const auto whole = std::chrono::round<std::chrono::seconds>(time);
  const auto days = std::chrono::floor<std::chrono::days>(whole);
  const std::chrono::hh_mm_ss clock(whole - days);
  const auto hours = clock.hours().count();
  const auto minutes = clock.minutes().count();
  const auto seconds = clock.seconds().count();
  if (days.count() > 0) return fmt::format("{}d {:02}:{:02}:{:02}", days.count(), hours, minutes, seconds);
  if (hours > 0) return fmt::format("{}:{:02}:{:02}", hours, minutes, seconds);
  return fmt::format("{}:{:02}", minutes, seconds);
}

std::string report_line(const Progress& progress, std::uint64_t res64) {
  const Phase& phase = progress.phase;
  return fmt::format("{}{} {}{}  {}", progress.subject, phase.name.empty() ? "" : " " + phase.name,
                     position_text(progress), phase.credit_unit.empty() ? "  res64 " + res64_text(res64) : "",
                     pace_text(progress));
}

std::string progress_bar(const Progress& progress, std::size_t columns) {
  const std::string figures = fmt::format("{}  {}", position_text(progress), pace_text(progress));
  constexpr std::size_t kBrackets = 2;
  if (figures.size() + kBrackets + kNarrowestBar > columns) return figures.substr(0, columns);
  const std::size_t width = std::min(columns - figures.size() - kBrackets, kWidestBar);
  const auto filled = static_cast<std::size_t>(fraction_done(progress) * static_cast<double>(width));
  return fmt::format("[{:.<{}}]{}", std::string(filled, '#'), width, figures);
}

}  // namespace lehmer
