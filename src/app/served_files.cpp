// prime.ini is in the folder itself or, where AutoPrimeNet has a folder for each worker, in the one above.
#include "app/served_files.hpp"

#include <fmt/core.h>
#include <ini.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <exception>
#include <map>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "storage/file.hpp"
#include "work/user_text.hpp"
#include "work/work_file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
/// By the key in upper case.
using Keys = std::map<std::string, std::string>;

constexpr std::array<std::pair<std::string_view, PeerMode>, 7> kModes{{{"cudalucas", PeerMode::kCudalucas},
                                                                       {"prpll", PeerMode::kPrpll},
                                                                       {"gpuowl", PeerMode::kGpuowl},
                                                                       {"prmers", PeerMode::kPrmers},
                                                                       {"mfaktc", PeerMode::kMfaktc},
                                                                       {"mfakto", PeerMode::kOther},
                                                                       {"mlucas", PeerMode::kOther}}};
constexpr std::string_view kWorkerPrefix = "worktodo-";
constexpr const char* kTrialResults = "results.json.txt";
/// AutoPrimeNet rewrites the file in place, so it is empty for a moment.
constexpr std::chrono::milliseconds kSecondLookTime{200};

struct Handler {
  std::string_view name;
  PeerMode mode = PeerMode::kUnknown;
  fs::path work_file = Command().work_file;
  fs::path results_file = Command().results_file;
  int workers = 1;
};

/// -1 if the text is none.
int number_in(std::string_view text) {
  int number = -1;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : -1;
}

Keys read_keys(const fs::path& file) {
  Keys keys;
  const auto keep = [](void* found, const char* /*section*/, const char* key, const char* value) {
    static_cast<Keys*>(found)->try_emplace(upper_case(key), value);
    return 1;
  };
  try {
    if (fs::is_empty(file)) std::this_thread::sleep_for(kSecondLookTime);
    const std::string text = read_text(file);
    for (const TextLine& line : lines_of(text)) ini_parse_string(std::string(line.text).c_str(), keep, &keys);
  } catch (const std::system_error&) {
    return {};
  }
  return keys;
}

Keys keys_for(const fs::path& folder) {
  if (is_there(folder / "prime.ini")) return read_keys(folder / "prime.ini");
  const fs::path above = folder / "..";
  if (!is_there(above / "prime.ini")) return {};
  // Each worker's section has the same key, so they are looked for line by line.
  const std::string text = read_text(above / "prime.ini");
  for (const TextLine& line : lines_of(text)) {
    if (!upper_case(line.text).starts_with("DIRECTORY")) continue;
    std::error_code missing;
    if (fs::equivalent(above / trimmed(line.text.substr(line.text.find('=') + 1)), folder, missing)) {
      return read_keys(above / "prime.ini");
    }
  }
  return {};
}

Keys read_prime_ini(const fs::path& directory) {
  try {
    return keys_for(directory);
  } catch (const std::system_error&) {
    return {};  // An unreadable file belongs to another user.
  }
}

Handler find_handler(const fs::path& folder) {
  Keys keys = read_prime_ini(folder);
  Handler handler;
  for (const auto& [name, mode] : kModes) {
    if (yes_or_no(keys[upper_case(name)]).value_or(false)) handler = {name, mode};
  }
  if (handler.mode == PeerMode::kUnknown) {
    const bool mfaktc_was_here = is_there(folder / "mfaktc.ini") || is_there(folder / kTrialResults);
    if (mfaktc_was_here && !is_there(folder / handler.results_file)) handler.results_file = kTrialResults;
    handler.workers = 0;
    while (is_there(folder / fmt::format("{}{}.txt", kWorkerPrefix, handler.workers))) ++handler.workers;
    return handler;
  }
  if (handler.name.starts_with("mfakt")) handler.results_file = kTrialResults;
  // AutoPrimeNet 2 leaves the keys of version 1 in the file, and reads only those with an underscore.
  for (const auto& [key, file] : {std::pair{"WORKFILE", &handler.work_file},
                                  {"WORK_FILE", &handler.work_file},
                                  {"RESULTSFILE", &handler.results_file},
                                  {"RESULTS_FILE", &handler.results_file}}) {
    if (!keys[key].empty()) *file = keys[key];
  }
  handler.workers = handler.mode == PeerMode::kPrpll ? std::max(number_in(keys["NUMWORKERS"]), 1) : 0;
  return handler;
}

/// -1 if it is no worker's.
int worker_of(const fs::path& work_file) {
  const std::string stem = work_file.stem();
  if (work_file != stem + ".txt" || !stem.starts_with(kWorkerPrefix)) return -1;
  return number_in(std::string_view(stem).substr(kWorkerPrefix.size()));
}

bool has_work(const WorkFile& file) {
  bool found = is_there(file.additions());
  if (!found) file.scan([&](const WorkEntry& entry) { return found = entry.work.has_value(); });
  return found;
}

bool has_own_work_file(const Command& command) {
  return command.work_file_given || command.work_file != Command().work_file;
}

/// The worker that a command without --worker stands for, or -1.
int implied_worker(const Command& command, const Handler& handler) {
  const Command usual;
  const bool prpll = handler.mode == PeerMode::kPrpll;
  if (handler.workers == 0 || command.results_file != usual.results_file) return -1;
  if (has_own_work_file(command)) return prpll ? worker_of(command.work_file) : -1;
  // Beside AutoPrimeNet, lines by hand are for the first card only, so that the others' assignments go on.
  const WorkFile by_hand(command.in_folder(usual.work_file));
  const bool has_lines_by_hand =
      prpll ? command.seat == 0 && has_work(by_hand) : is_there(by_hand.path()) || is_there(by_hand.additions());
  return has_lines_by_hand ? -1 : command.seat % handler.workers;
}

}  // namespace

void set_worker(Command& command, int worker) {
  command.worker = worker;
  command.work_file = fmt::format("{}{}.txt", kWorkerPrefix, worker);
  command.results_file = fmt::format("results-{}.txt", worker);
}

ServedFiles choose_files(Command command) {
  const Handler handler = find_handler(command.folder());
  const Command usual;
  std::vector<std::string> notes;
  command.peer_mode = handler.mode;
  if (command.worker) {
    if (command.seat > 0 && !command.work_file_given) set_worker(command, *command.worker + command.seat);
  } else if (const int worker = implied_worker(command, handler); worker >= 0) {
    if (!has_own_work_file(command) && command.seat == 0 && command.seats < handler.workers) {
      notes.push_back(fmt::format("The folder has {} workers, and this command serves {}. The next needs --worker {}.",
                                  handler.workers, command.seats, command.seats));
    }
    set_worker(command, worker);
  } else if (handler.mode != PeerMode::kPrpll) {
    if (!has_own_work_file(command)) command.work_file = handler.work_file;
    if (command.results_file == usual.results_file && handler.results_file != usual.results_file) {
      command.results_file = handler.results_file;
      if (handler.mode == PeerMode::kUnknown)
        notes.push_back(fmt::format("Results go to {}, as mfaktc's do.", kTrialResults));
    }
  }

  if (handler.mode != PeerMode::kUnknown) {
    const bool sent = handler.mode == PeerMode::kPrpll ? command.worker.value_or(handler.workers) < handler.workers
                                                       : command.results_file == handler.results_file;
    notes.push_back(fmt::format(
        "AutoPrimeNet's --{} mode {} {}{}.", handler.name, sent ? "sends" : "does not send",
        command.results_file.string(),
        sent ? ". PrimeNet has not confirmed that it accepts the name lehmer: check that a first result is credited"
             : ""));
  }
  return {std::move(command), std::move(notes)};
}

std::optional<int> read_primenet_proof_power(const fs::path& directory) {
  const std::string value = read_prime_ini(directory)["PROOFPOWER"];
  const int power = number_in(value);
  return power < 0 ? std::nullopt : std::optional(std::min(power, kLargestProofPower));
}

std::string describe_unserved_work(const Command& command) {
  std::vector<fs::path> names = workers_files(command.folder());
  names.insert(names.begin(), Command().work_file);
  const int first_worker = command.worker.value_or(-1) - command.seat;
  std::string text;
  for (const fs::path& name : names) {
    const int worker = worker_of(name);
    const bool is_served_by_sibling =
        command.worker && worker >= std::max(first_worker, 0) && worker < first_worker + command.seats;
    if (is_served_by_sibling || name == command.work_file.lexically_normal()) continue;
    const fs::path path = command.in_folder(name);
    try {
      if (!has_work(WorkFile(path))) continue;
    } catch (const std::exception&) {
      continue;  // The worker that serves the file reports why it is unreadable.
    }
    text += fmt::format(" {} has work, which is served by 'lehmer {}'.", path.string(),
                        worker < 0 ? name.string() : fmt::format("--worker {}", worker));
  }
  return text;
}

std::vector<fs::path> workers_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (worker_of(entry.path().filename()) >= 0) files.push_back(entry.path().filename());
  }
  std::ranges::sort(files, {}, worker_of);
  return files;
}

}  // namespace lehmer
