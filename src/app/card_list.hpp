// The cards that a user names: "all", or numbers, UUIDs and PCI addresses with commas between them. Names mean only the
// cards that CUDA_VISIBLE_DEVICES leaves.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/gpu_door.hpp"

namespace lehmer {

class CardList {
 public:
  /// The first card.
  CardList() = default;
  /// Judges only the form. Throws std::invalid_argument, in which `what` names the list.
  CardList(std::string_view what, std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// If that is all it says, so that no card need be asked.
  [[nodiscard]] std::optional<int> only_number() const;
  [[nodiscard]] bool is_all() const;
  [[nodiscard]] std::size_t size() const { return names_.size(); }

  /// A card for each name, so one that is named twice comes twice. Throws std::invalid_argument unless each name fits
  /// exactly one.
  [[nodiscard]] std::vector<gpu::Card> pick(const std::vector<gpu::Card>& present) const;
  /// CUDA does not enumerate every MIG instance of a GPU. This appends those that the list names by UUID and `present`
  /// lacks, if they exist and CUDA_VISIBLE_DEVICES allows them.
  void add_mig_instances(std::vector<gpu::Card>& present, const GpuDoor& door) const;

 private:
  std::string text_ = "0";
  std::vector<std::string> names_{"0"};  ///< In upper case.
};

/// The numbers, names, UUIDs and addresses of the cards. A child process asks, since one that has called CUDA cannot
/// start workers. Nothing if a stop was asked for meanwhile. Throws DeviceError as gpu::cards() does. Unless
/// `visible_devices` is empty, the child has it as CUDA_VISIBLE_DEVICES.
[[nodiscard]] std::vector<gpu::Card> list_devices(const GpuDoor& door, const std::string& visible_devices = {});
/// Repeats list_devices() until it succeeds, as when the driver has been loaded, and tells `observer` why it waits.
/// Throws only CpuOnlyBuildError.
[[nodiscard]] std::vector<gpu::Card> wait_for_devices(const GpuDoor& door, Observer& observer);

[[nodiscard]] bool is_mig_uuid(std::string_view uuid);

/// Hides all other cards from this process, so that their failures cannot reach it. Call it before any thread or CUDA
/// call. Returns the card's number from now on.
[[nodiscard]] int see_only(const gpu::Card& card);

}  // namespace lehmer
