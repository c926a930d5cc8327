// Upper case raises a value, and lower case lowers it.
#include "cli/keys.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <string_view>

#include "cli/ini_file.hpp"
#include "work/pacer.hpp"

namespace lehmer {
namespace {

constexpr std::string_view kIgnoredKeys = "bxWwEeRrQqUu";
constexpr std::string_view kHelp =
    "Keys: p polite, s save all, n reset the timer, m reread the formats, z list. Upper case raises and lower case "
    "lowers: F length, I error limit, T checkpoint interval, Y report interval, O polite interval.";
/// Where an interval that was not set starts from: CUDALucas's defaults.
constexpr std::uint64_t kUsualSaveIterations = 100'000;
constexpr std::uint64_t kUsualReportIterations = 10'000;

/// Along 1, 2, 5, 10 and so on.
std::uint64_t stepped(std::uint64_t value, bool up) {
  const auto next = [](std::uint64_t from) { return round_number_from(static_cast<double>(from + 1)); };
  if (up) return std::min(next(value), kMostIterations);
  std::uint64_t below = 1;
  while (next(below) < value) below = next(below);
  return below;
}

std::string step_cadence(std::string_view name, Cadence& cadence, std::uint64_t usual, bool up) {
  cadence.iterations = stepped(cadence.iterations == 0 ? usual : cadence.iterations, up);
  return fmt::format("{}={}", name, cadence.iterations);
}

std::string reread_layout(Settings& settings) {
  try {
    settings.layout = read_ini(settings).settings.layout;
    return "The formats were read again.";
  } catch (const std::invalid_argument& refusal) {
    return fmt::format("The formats stay as they are: {}.", refusal.what());
  }
}

std::string change(char key, Settings& settings, RunPolicy& policy) {
  const bool up = std::isupper(static_cast<unsigned char>(key)) != 0;
  switch (key) {
    case 'p':
      settings.polite = !settings.polite;
      return fmt::format("Polite={:d}", settings.polite);
    case 's':
      settings.save_all = !settings.save_all;
      return fmt::format("SaveAllCheckpoints={:d}", settings.save_all);
    case 'm':
      return reread_layout(settings);
    case 'z':
      return fmt::format("{}\n{}", fmt::join(ini_lines(settings), "\n"), kHelp);
    case 'F':
    case 'f':
      policy.length_change = up ? LengthChange::kLonger : LengthChange::kShorter;
      return {};  // The runner tells what came of it.
    case 'I':
    case 'i':
      settings.error_limit = std::clamp(settings.error_limit + (up ? 1 : -1), 1, kSafeErrorLimit);
      return fmt::format("ErrorLimit={}", settings.error_limit);
    case 'T':
    case 't':
      return step_cadence("CheckpointIterations", settings.save_every, kUsualSaveIterations, up);
    case 'Y':
    case 'y':
      return step_cadence("ReportIterations", settings.report_every, kUsualReportIterations, up);
    case 'O':
    case 'o':
      settings.polite_iterations = stepped(settings.polite_iterations, up);
      return fmt::format("PoliteValue={}", settings.polite_iterations);
    default:
      return !kIgnoredKeys.contains(key) ? std::string(kHelp) : fmt::format("The key {} has no effect here.", key);
  }
}

}  // namespace

std::string typed_keys() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || poll(&input, 1, 0) <= 0) return {};
  std::array<char, 64> keys{};
  const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
  return {keys.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

std::string press_key(char key, Settings& settings, RunPolicy& policy, Screen& screen) {
  if (std::isgraph(static_cast<unsigned char>(key)) == 0) return {};
  if (key == 'n') {
    screen.reset_timer();
    return "The timer was reset.";
  }
  std::string answer = change(key, settings, policy);
  settings.apply_to(policy);
  return answer;
}

}  // namespace lehmer
