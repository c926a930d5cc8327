// Names are taken as nvidia-smi and lspci print them.
#include "app/card_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>
#include <span>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "work/supervisor.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Text = std::string_view;

constexpr std::size_t kMostWorkers = 256;
constexpr std::size_t kListingBytes = 1 << 16;
constexpr Text kUuidPrefix = "GPU-";
constexpr Text kMigPrefix = "MIG-";
constexpr const char* kVisibleDevicesVariable = "CUDA_VISIBLE_DEVICES";
/// The index of a MIG instance that CUDA enumerates only when it is named.
constexpr int kNoIndex = -1;

bool is_number(Text name) { return is_made_of(name, kDigits); }

int number_of(Text what, Text name) { return parse_number(what, name, 0, std::numeric_limits<int>::max()); }

bool is_uuid(Text name) {
  return (name.starts_with(kUuidPrefix) || is_mig_uuid(name)) &&
         is_made_of(name.substr(kUuidPrefix.size()), "0123456789ABCDEF-");
}

/// The domain, bus and device of [DOMAIN:]BUS:DEVICE[.0], or nothing.
std::vector<std::uint64_t> address_of(Text name) {
  constexpr std::size_t kMostDigits = 8;
  if (name.ends_with(".0")) name.remove_suffix(2);
  std::vector<std::uint64_t> parts;
  std::istringstream stream{upper_case(name)};
  for (std::string part; std::getline(stream, part, ':');) {
    if (!is_made_of(part, kHexDigits) || part.size() > kMostDigits) return {};
    parts.push_back(std::stoull(part, nullptr, 16));
  }
  if (parts.size() == 2) parts.insert(parts.begin(), 0);
  return parts.size() == 3 ? parts : std::vector<std::uint64_t>();
}

bool fits(const std::string& name, const gpu::Card& card) {
  if (is_number(name)) return number_of("the device", name) == card.index;
  if (!is_uuid(name)) return address_of(name) == address_of(card.pci_address);
  // The runtime gives a UUID without its prefix, so a MIG instance may be listed with either.
  return upper_case(card.uuid).find(name.substr(kUuidPrefix.size()), kUuidPrefix.size()) == kUuidPrefix.size();
}

/// The spelling of the MIG UUID `name` for CUDA_VISIBLE_DEVICES. Empty if that variable is set and does not have it.
std::string find_visible_mig_uuid(std::string name) {
  const char* const visible = std::getenv(kVisibleDevicesVariable);  // NOLINT(concurrency-mt-unsafe): one thread.
  if (visible == nullptr) {
    for (char& digit : std::span(name).subspan(kMigPrefix.size())) digit = static_cast<char>(std::tolower(digit));
    return name;
  }
  for (const Text entry : comma_fields(visible)) {
    if (upper_case(entry).starts_with(name)) return std::string(entry);
  }
  return {};
}

void set_visible_devices(const std::string& devices) {
  setenv(kVisibleDevicesVariable, devices.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread uses variables.
}

}  // namespace

CardList::CardList(Text what, Text text) : text_(trimmed(text)), names_() {
  const std::string upper = upper_case(text_);
  for (const Text name : comma_fields(upper)) names_.emplace_back(name);
  if (is_all()) return;
  if (names_.size() > kMostWorkers) {
    throw std::invalid_argument(fmt::format("{} may name at most {} cards", what, kMostWorkers));
  }
  const auto is_name = [&](const std::string& name) {
    return is_number(name) ? number_of(what, name) >= 0 : is_uuid(name) || !address_of(name).empty();
  };
  if (!names_.empty() && std::ranges::all_of(names_, is_name)) return;
  throw std::invalid_argument(fmt::format(
      "{} must be all, or numbers from 0, UUIDs or PCI addresses with commas between them, not {}", what, quote(text)));
}

std::optional<int> CardList::only_number() const {
  return size() == 1 && is_number(names_[0]) ? std::optional(number_of("the device", names_[0])) : std::nullopt;
}

bool CardList::is_all() const { return size() == 1 && names_[0] == "ALL"; }

std::vector<gpu::Card> CardList::pick(const std::vector<gpu::Card>& present) const {
  if (is_all()) return present;
  std::vector<gpu::Card> picked;
  for (const std::string& name : names_) {
    const auto is_named = [&](const gpu::Card& card) { return fits(name, card); };
    if (const auto count = std::ranges::count_if(present, is_named); count != 1) {
      std::string known;
      for (const gpu::Card& card : present) {
        if (card.index != kNoIndex) known += fmt::format("; {} is {} at {}", card.index, card.uuid, card.pci_address);
      }
      throw std::invalid_argument(fmt::format("there is {} device {} among the visible ones{}",
                                              count == 0 ? "no" : "more than one", name, known));
    }
    picked.push_back(*std::ranges::find_if(present, is_named));
  }
  return picked;
}

void CardList::add_mig_instances(std::vector<gpu::Card>& present, const GpuDoor& door) const {
  for (const std::string& name : names_) {
    if (!is_mig_uuid(name) || std::ranges::any_of(present, [&](const gpu::Card& card) { return fits(name, card); })) {
      continue;
    }
    const std::string uuid = find_visible_mig_uuid(name);
    if (uuid.empty() || is_stop_requested()) continue;
    try {
      for (gpu::Card& instance : list_devices(door, uuid)) {
        instance.index = kNoIndex;
        instance.uuid = uuid;
        present.push_back(std::move(instance));
      }
    } catch (const DeviceError&) {
      continue;  // pick() reports the name.
    }
  }
}

std::vector<gpu::Card> list_devices(const GpuDoor& door, const std::string& visible_devices) {
  constexpr int kCpuOnlyBuild = 3;
  static const std::span listing(static_cast<char*>(memory_shared_with_workers(kListingBytes)), kListingBytes);
  const auto write_listing = [](const std::string& text) {
    listing[text.copy(listing.data(), listing.size() - 1)] = '\0';
  };
  const auto list = [&](const std::atomic<bool>& /*stop*/) {
    if (!visible_devices.empty()) set_visible_devices(visible_devices);
    const DeviceWatch watch;
    std::string text;
    try {
      for (const gpu::Card& card : door.cards()) {
        text += fmt::format("{} {} {} {} {}\n", card.index, card.uuid, card.pci_address, card.driver, card.name);
      }
    } catch (const CpuOnlyBuildError& error) {
      write_listing(error.what());
      return kCpuOnlyBuild;
    }
    write_listing(text);
    return 0;
  };
  int status = 0;
  try {
    status = supervise(list, {}, {.max_restarts = 0});
  } catch (const std::runtime_error& reason) {
    if (!is_stop_requested()) throw DeviceError(reason.what());
  }
  if (is_stop_requested()) return {};
  if (status == kCpuOnlyBuild) throw CpuOnlyBuildError(listing.data());
  std::vector<gpu::Card> cards;
  std::istringstream lines(listing.data());
  for (gpu::Card card; lines >> card.index >> card.uuid >> card.pci_address >> card.driver >> std::ws;) {
    std::getline(lines, card.name);
    cards.push_back(card);
  }
  return cards;
}

std::vector<gpu::Card> wait_for_devices(const GpuDoor& door, Observer& observer) {
  constexpr Seconds kPollInterval{0.1};
  constexpr Seconds kMaxRetryDelay{10};
  std::string last_reason;
  for (Seconds delay = kPollInterval;; delay = std::min(2 * delay, kMaxRetryDelay)) {
    try {
      return list_devices(door);
    } catch (const CpuOnlyBuildError&) {
      throw;
    } catch (const DeviceError& reason) {
      if (std::exchange(last_reason, reason.what()) != reason.what()) {
        observer.note(fmt::format("Waiting for a usable GPU: {}.", reason.what()));
      }
    }
    for (Seconds waited{}; waited < delay; waited += kPollInterval) {
      std::this_thread::sleep_for(kPollInterval);
      if (is_stop_requested()) return {};
    }
  }
}

bool is_mig_uuid(Text uuid) { return uuid.starts_with(kMigPrefix); }

int see_only(const gpu::Card& card) {
  // CUDA_VISIBLE_DEVICES does not take a MIG instance's UUID with the prefix of a GPU's.
  if (card.name.contains("MIG") && !is_mig_uuid(card.uuid)) return card.index;
  set_visible_devices(card.uuid);
  return 0;
}

}  // namespace lehmer
