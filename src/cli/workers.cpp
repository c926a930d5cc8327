// Several cards make a crew. Each member is what a command for its card alone would be, with a label on its lines.
#include "cli/workers.hpp"

#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <exception>
#include <filesystem>
#include <iostream>
#include <new>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "app/chosen_engines.hpp"
#include "cli/keys.hpp"
#include "cli/screen.hpp"
#include "engine/gmp_allocator.hpp"
#include "work/crew.hpp"
#include "work/lease.hpp"
#include "work/supervisor.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

/// A card that has failed for good may since have been reset.
constexpr std::chrono::minutes kRetryTime{10};

std::string label_of(const Command& command) { return command.seats > 1 ? fmt::format("[{}] ", command.seat) : ""; }

void work(Settings settings, Console& console, Log& log, const std::atomic<bool>& stop, const GpuDoor& door) {
  set_cpu_worker(settings.command.engine.kind == EngineKind::kCpu);
  Screen screen(settings.json, settings.layout, console, log, label_of(settings.command));
  RunPolicy policy;
  policy.inject_fault = settings.inject_fault;
  policy.fault_site = settings.fault_site;
  settings.apply_to(policy);
  const auto read_keys = [&] {
    if (!settings.interactive) return;
    for (const char key : typed_keys()) {
      const std::string answer = press_key(key, settings, policy, screen);
      for (const TextLine& line : lines_of(answer)) screen.note(std::string(line.text));
    }
  };
  std::signal(SIGTTIN, SIG_IGN);  // In case we are sent to the background just before a key is read.
  run_command(settings.command, {screen, stop, policy, read_keys}, door);
}

/// A worker that was abandoned on a stop has left its lease, which other hosts would respect until it expires.
void remove_abandoned_leases(const std::filesystem::path& directory) {
  try {
    remove_abandoned(directory, ".lease", Lease::kLifetime);
  } catch (const std::system_error&) {
    return;  // They expire.
  }
}

int run_one(const Settings& settings, Console& console, Log& log, const GpuDoor& door) {
  Screen screen(settings.json, settings.layout, console, log, label_of(settings.command));
  SupervisorPolicy supervision;
  // A card that hangs in a test of the card has failed it, whatever a second try would show.
  if (!settings.command.is_work()) supervision.max_restarts = 0;
  const int status = supervise(
      [&](std::atomic<bool>& stop) {
        work(settings, console, log, stop, door);
        return kFinished;
      },
      [&](const std::string& warning) { screen.warn(warning); }, supervision);
  if (is_stop_requested() && !settings.touches_no_file()) remove_abandoned_leases(settings.command.folder());
  return status;
}

/// A card with no UUID is only a number, for the worker to make sense of. None at all means a stop.
std::vector<gpu::Card> cards_for(const Settings& settings, Observer& observer, const GpuDoor& door) {
  const CardList& list = settings.cards;
  if (const auto number = list.only_number()) {
    std::vector<gpu::Card> only(1);
    only[0].index = *number;
    return only;
  }
  const Command& command = settings.command;
  if (command.engine.kind == EngineKind::kCpu) return std::vector<gpu::Card>(list.size());
  try {
    const bool waits = command.wait_for_work && std::holds_alternative<WholeQueue>(command.action);
    std::vector<gpu::Card> present = waits ? wait_for_devices(door, observer) : list_devices(door);
    if (present.empty()) return present;
    list.add_mig_instances(present, door);
    return is_stop_requested() ? std::vector<gpu::Card>() : list.pick(present);
  } catch (const DeviceError& reason) {
    if (list.is_all()) return std::vector<gpu::Card>(1);
    throw DeviceError(fmt::format("no usable GPU: {}", reason.what()));
  }
}

std::string describe_device(const gpu::Card& card) {
  if (card.uuid.empty()) return "the CPU";
  return is_mig_uuid(card.uuid) ? fmt::format("{} ({})", card.uuid, card.name) : card_text(card);
}

bool can_use_many_cards(const Command& command) {
  return std::holds_alternative<WholeQueue>(command.action) || std::holds_alternative<SelfTest>(command.action) ||
         std::holds_alternative<MemTest>(command.action);
}

/// Returns what `action` does. If it throws, that becomes one line for the user, and an exit status.
int get_exit_status(const std::function<int()>& action, Console& console, Log& log, const std::string& label = {}) {
  const auto report_error = [&](const std::string& reason, int status) {
    console.write_text(Console::Stream::kError, "lehmer: " + one_line(label + reason) + '\n');
    // A typing error is no reason for a new file.
    if (status != kBadInput || log.exists()) log.write("Error: " + label + reason);
    return status;
  };
  try {
    return action();
  } catch (const std::invalid_argument& error) {
    return report_error(error.what(), kBadInput);
  } catch (const std::bad_alloc&) {
    return report_error("out of memory", kFailed);
  } catch (const std::exception& error) {
    return report_error(error.what(), kFailed);
  }
}

}  // namespace

int run_workers(const Settings& settings, Console& console, Log& log, const GpuDoor& door) {
  Screen screen(settings.json, settings.layout, console, log);
  const std::vector<gpu::Card> cards = cards_for(settings, screen, door);
  if (cards.empty()) return kFinished;
  Settings own = settings;
  if (cards.size() == 1 || !can_use_many_cards(settings.command)) {
    if (cards.size() > 1) screen.note("This is work for one card, so the first of those named does it.");
    own.command.engine.device = is_mig_uuid(cards.front().uuid) ? see_only(cards.front()) : cards.front().index;
    return run_one(own, console, log, door);
  }

  own.interactive = false;
  own.command.seats = static_cast<int>(cards.size());
  for (int seat = 0; const gpu::Card& card : cards) {
    screen.note(fmt::format("Worker [{}] has {}.", seat++, describe_device(card)));
  }
  const auto member = [&](int seat) {
    const gpu::Card& card = cards.at(static_cast<std::size_t>(seat));
    own.command.seat = seat;
    own.command.engine.device = card.uuid.empty() ? 0 : see_only(card);
    return get_exit_status([&] { return run_one(own, console, log, door); }, console, log, label_of(own.command));
  };
  const auto lost = [&](int seat, const std::string& how) { screen.warn(fmt::format("Worker [{}] {}.", seat, how)); };
  return run_crew(own.command.seats, member, lost,
                  settings.command.wait_for_work ? std::optional<Seconds>(kRetryTime) : std::nullopt);
}

int run_with_console(const std::function<int(Console&)>& action, Log& log) {
  set_gmp_out_of_memory_handler(exit_out_of_memory);
  std::optional<Console> console;
  try {
    console.emplace();
  } catch (const std::exception& error) {
    std::cerr << "lehmer: out of memory or threads: " << error.what() << '\n';
    return kFailed;
  }
  const auto run_and_drain = [&] {
    const int status = action(*console);
    console->drain();
    if (status == kFinished) console->check_results();
    return status;
  };
  const int status = get_exit_status(run_and_drain, *console, log);
  console->drain();
  return status;
}

}  // namespace lehmer
