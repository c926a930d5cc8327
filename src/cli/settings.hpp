// All that the user has set: the built-in defaults, then the ini file over them, then the flags, then any keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "app/card_list.hpp"
#include "app/command.hpp"
#include "work/policy.hpp"

namespace lehmer {

inline constexpr std::uint64_t kMostIterations = 1'000'000'000'000;
/// In hundredths. CUDALucas takes up to 47, but then cuts its limit to about the safe one.
inline constexpr int kLargestErrorLimit = 47;
inline constexpr int kSafeErrorLimit = 40;

/// How reports look.
struct Layout {
  /// 0: our own line. Above: `line`, and `header` once in so many. -1: `line` alone.
  int header_interval = 0;
  std::string header =
      "|   Date     Time    |   Test Num     Iter        Residue        |    FFT   Error     ms/It     Time  |       "
      "ETA      Done   |";
  std::string line = "|  %M %D  %h%m%s  | %P %i  %r  | %f  %x5 %q4 %c2s  | %T%d2%%  |";
};

struct Settings {
  Command command;
  CardList cards;                            ///< The command's device is set from these.
  bool show_status = false;                  ///< Of the command's files, instead of running it.
  std::optional<std::filesystem::path> ini;  ///< If the user named one.
  bool json = false;                         ///< Standard output carries JSON alone.
  bool interactive = false;
  Layout layout;

  Cadence report_every;
  Cadence save_every;
  int error_limit = kSafeErrorLimit;
  bool polite = false;
  std::uint64_t polite_iterations = 50;
  bool save_all = false;
  std::filesystem::path save_folder = "savefiles";
  std::optional<std::uint64_t> inject_fault;
  FaultSite fault_site = FaultSite::kInputWord;

  [[nodiscard]] std::filesystem::path ini_path() const { return command.in_folder(ini.value_or("CUDALucas.ini")); }
  /// Whether the run is an experiment, which leaves the folder as it is.
  [[nodiscard]] bool touches_no_file() const;
  /// Sets the parts of the policy that the user can change at any time.
  void apply_to(RunPolicy& policy) const;
};

// For flags and ini keys alike. `what` names the value in the refusal, which is a std::invalid_argument.

[[nodiscard]] std::uint64_t parse_iterations(std::string_view what, std::string_view text, std::uint64_t least = 0);
[[nodiscard]] int parse_proof_power(std::string_view what, std::string_view text);
[[nodiscard]] int parse_error_limit(std::string_view what, std::string_view text);
/// Nothing for "0".
[[nodiscard]] std::optional<std::uint32_t> parse_length_or_zero(std::string_view what, std::string_view text);
[[nodiscard]] std::filesystem::path parse_path(std::string_view what, std::string_view text);

}  // namespace lehmer
