// inih splits each line. It gets them one at a time, since it tells its handler no line numbers, and would take an
// indented line for more of the value above it.
#include "cli/ini_file.hpp"

#include <fmt/core.h>
#include <ini.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "cli/ini_value.hpp"
#include "cli/mfaktc_ini.hpp"
#include "job/notation.hpp"
#include "storage/file.hpp"
#include "work/result_json.hpp"
#include "work/user_text.hpp"
#include "work/work_file.hpp"

namespace lehmer {
namespace {

using Text = std::string_view;

/// An ini was written for CUDALucas's speed. On a fast card its usual intervals would come several times a second.
constexpr Seconds kLeastReportTime{5};
constexpr Seconds kLeastSaveTime{60};

constexpr std::array<Text, 8> kWithoutEffect{
    "THREADS",      "ERRORITERATIONS", "ERRORRESET", "BIGCARRY",
    "ROUNDOFFTEST", "SLEEP",           "SLEEPVALUE", "CHECKROUNDOFFALLITERATIONS"};

struct Key {
  Text name;
  std::function<void(Text)> set;
  std::string value;  ///< The present one.
  IniValueType type = IniValueType::kToken;
};

bool parse_switch(Text what, Text text) {
  if (const std::optional<bool> value = yes_or_no(text)) return *value;
  throw std::invalid_argument(fmt::format("{} must be 0 or 1, not {}", what, quote(text)));
}

Key switch_key(Text name, bool& value) {
  return {name, [name, &value](Text text) { value = parse_switch(name, text); }, value ? "1" : "0"};
}

Key path_key(Text name, std::filesystem::path& value) {
  return {name, [&value](Text text) { value = text; }, value, IniValueType::kPath};
}

Key format_key(Text name, std::string& value) {
  return {name, [&value](Text text) { value = text; }, value, IniValueType::kFormat};
}

Key name_key(Text name, std::string& value) {
  return {name, [&value](Text text) { require_harmless_name(value = text); }, value, IniValueType::kName};
}

Key cadence_key(Text name, Cadence& value, Seconds at_least) {
  return {name, [=, &value](Text text) { value = {parse_iterations(name, text), at_least}; },
          std::to_string(value.iterations)};
}

/// "auto" leaves the choice to the program.
template <class Number, class Parse>
Key automatic_key(Text name, std::optional<Number>& value, const Parse& parse, Number unit = 1) {
  return {name,
          [=, &value](Text text) {
            value = upper_case(text) == "AUTO" ? std::nullopt : std::optional(unit * parse(name, text));
          },
          value ? std::to_string(*value / unit) : "auto"};
}

Key mebibyte_key(Text name, std::optional<std::uint64_t>& bytes) {
  return automatic_key(
      name, bytes, [](Text what, Text text) { return parse_unsigned(what, text, 0, UINT32_MAX); }, kMebibyte);
}

/// Older versions of CUDALucas had the interval here.
void set_polite(Settings& settings, Text text) {
  const bool interval = is_made_of(text, kDigits) && parse_iterations("Polite", text) > 1;
  if (interval) settings.polite_iterations = parse_iterations("Polite", text);
  settings.polite = interval || parse_switch("Polite", text);
}

int parse_header_interval(Text text) {
  return text == "-1" ? -1 : parse_number("OutputHInterval, if not -1,", text, 0, std::numeric_limits<int>::max());
}

std::vector<Key> keys_of(Settings& settings) {
  Command& command = settings.command;
  EngineRequest& engine = command.engine;
  return {
      path_key("WorkFile", command.work_file),
      path_key("ResultsFile", command.results_file),
      switch_key("WaitForWork", command.wait_for_work),
      name_key("UserName", command.user),
      name_key("ComputerName", command.computer),
      {"DeviceNumber", [&](Text text) { settings.cards = {"DeviceNumber", text}; }, settings.cards.text()},
      switch_key("PrintDeviceInfo", command.show_card),
      {"FFTLength", [&](Text text) { engine.hint = parse_length_or_zero("FFTLength", text); },
       engine.hint ? length_text(*engine.hint) : "0"},
      {"ErrorLimit", [&](Text text) { settings.error_limit = parse_error_limit("ErrorLimit", text); },
       std::to_string(settings.error_limit)},
      {"Polite", [&](Text text) { set_polite(settings, text); }, settings.polite ? "1" : "0"},
      {"PoliteValue", [&](Text text) { settings.polite_iterations = parse_iterations("PoliteValue", text); },
       std::to_string(settings.polite_iterations)},
      cadence_key("CheckpointIterations", settings.save_every, kLeastSaveTime),
      switch_key("SaveAllCheckpoints", settings.save_all),
      path_key("SaveFolder", settings.save_folder),
      cadence_key("ReportIterations", settings.report_every, kLeastReportTime),
      switch_key("Interactive", settings.interactive),
      automatic_key("ProofPower", command.proof_power, parse_proof_power),
      mebibyte_key("ProofDiskMiB", command.proof_disk_bytes),
      mebibyte_key("Stage2MemoryMiB", command.stage_two_bytes),
      switch_key("Stages", command.level_by_level),
      {"StopAfterFactor",
       [&](Text text) { command.after_factor = static_cast<AfterFactor>(parse_number("StopAfterFactor", text, 0, 2)); },
       std::to_string(static_cast<int>(command.after_factor))},
      {"OutputHInterval", [&](Text text) { settings.layout.header_interval = parse_header_interval(text); },
       std::to_string(settings.layout.header_interval)},
      format_key("OutputHeader", settings.layout.header),
      format_key("OutputString", settings.layout.line),
  };
}

struct Pair {
  std::string key;
  std::string value;
};

/// Nothing if the line is not Key=value.
std::optional<Pair> split(Text line) {
  if (line.contains('\0')) return std::nullopt;
  constexpr std::size_t kLongest = INI_MAX_LINE - 3;
  if (line.size() > kLongest)
    throw std::invalid_argument(fmt::format("a line may have at most {} characters", kLongest));
  std::optional<Pair> pair;
  const auto keep = [](void* found, const char* /*section*/, const char* key, const char* value) {
    *static_cast<std::optional<Pair>*>(found) = Pair{key, value};
    return 1;
  };
  ini_parse_string(std::string(line).c_str(), keep, &pair);
  return pair;
}

class IniReader {
 public:
  explicit IniReader(Settings& settings) : keys_(keys_of(settings)) {}

  /// 0 if no line has set the key.
  [[nodiscard]] std::size_t get_line_number(Text key) const {
    const auto found = set_in_line_.find(upper_case(key));
    return found == set_in_line_.end() ? 0 : found->second;
  }

  /// Returns why the line was passed over, if that deserves a warning.
  std::string take(const TextLine& line) {
    if (line.text.empty() || line.text.find_first_of("#;[") == 0 || line.text.starts_with("//")) return {};
    if (is_utf16_line(line.text)) throw std::invalid_argument(kUtf16LineMessage);
    const std::optional<Pair> pair = split(line.text);
    if (!pair) return quote(line.text) + " is not Key=value";
    const std::string name = upper_case(pair->key);
    if (std::ranges::find(kWithoutEffect, name) != kWithoutEffect.end()) return {};
    const auto key = std::ranges::find(keys_, name, [](const Key& known) { return upper_case(known.name); });
    if (key == keys_.end()) return "the key " + quote(pair->key) + " is unknown";

    // inih cuts its value at a semicolon also inside quotes.
    const Text raw_value = line.text.substr(line.text.find_first_of("=:") + 1);
    const Text value =
        key->type == IniValueType::kFormat ? Text(pair->value) : extract_ini_value(key->name, key->type, raw_value);
    if (value.empty()) return {};
    const auto [earlier, first] = set_in_line_.try_emplace(name, line.number);
    if (!first) return fmt::format("{} was set in line {}", key->name, earlier->second);
    key->set(value);
    return {};
  }

 private:
  std::vector<Key> keys_;
  std::map<std::string, std::size_t> set_in_line_;
};

/// Results that were appended to an input file would damage it, and be lost among its lines.
void require_separate_results_file(const Command& command, const IniReader& reader, Text ini_name) {
  const std::filesystem::path results = command.results_file.lexically_normal();
  for (const auto& [input, role] : {std::pair(command.work_file, "the work file"),
                                    std::pair(WorkFile(command.work_file).additions(), "the work file's .add file"),
                                    std::pair(std::filesystem::path(ini_name).filename(), "the ini file")}) {
    if (input.lexically_normal() != results) continue;
    throw std::invalid_argument(
        fmt::format("{} line {}: {} cannot be both the results file and {}", ini_name,
                    std::max(reader.get_line_number("ResultsFile"), reader.get_line_number("WorkFile")),
                    quote(results.string()), role));
  }
}

}  // namespace

Ini parse_ini(Text text, Text name) {
  Ini ini;
  IniReader reader(ini.settings);
  for (const TextLine& line : lines_of(text)) {
    try {
      const std::string reason = reader.take(line);
      if (!reason.empty()) ini.warnings.push_back(fmt::format("{} line {} is ignored: {}.", name, line.number, reason));
    } catch (const std::invalid_argument& refusal) {
      throw std::invalid_argument(fmt::format("{} line {}: {}", name, line.number, refusal.what()));
    }
  }
  require_separate_results_file(ini.settings.command, reader, name);
  return ini;
}

Ini read_ini(const Settings& flags) {
  const std::filesystem::path path = flags.ini_path();
  try {
    if (flags.ini || is_there(path)) return parse_ini(read_text(path), path.string());
    const std::filesystem::path peers = flags.command.in_folder("mfaktc.ini");
    if (!is_there(peers)) return {};
    return parse_ini(translate_mfaktc_ini(read_text(peers)), peers.string());
  } catch (const std::system_error& error) {
    throw std::invalid_argument(error.what());
  }
}

std::vector<std::string> ini_lines(const Settings& settings) {
  Settings copy = settings;
  std::vector<std::string> lines;
  for (const Key& key : keys_of(copy)) lines.push_back(fmt::format("{}={}", key.name, key.value));
  return lines;
}

}  // namespace lehmer
