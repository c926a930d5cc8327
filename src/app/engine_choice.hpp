// Chooses the card, the engine and the transform for a job, and the longer lengths to fall back on.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/gpu_door.hpp"
#include "engine/engine.hpp"
#include "gpu.hpp"

namespace lehmer {

/// A card that drives a display has no more than this queued ahead of the screen's own work.
inline constexpr Seconds kDisplayStepTime{0.02};

enum class EngineKind : std::uint8_t { kAuto, kFused, kCufft, kCpu };

/// What the user asked for.
struct EngineRequest {
  EngineKind kind = EngineKind::kAuto;
  int device = 0;
  std::optional<std::uint32_t> length{};  ///< In words, forced by -f.
  std::optional<std::uint32_t> hint{};    ///< In words, from an ini or a work line.
  std::filesystem::path folder = ".";     ///< Where the card's timings are kept.
};

struct EngineChoice {
  gpu::Card card;
  /// The transform to start on, then ever longer ones for when its round-off is too high. Empty for the CPU engine.
  std::vector<Transform> ladder;
  /// What was timed, and where the choice is not what the user would expect, why.
  std::string note;
};

/// Throws std::invalid_argument if there is no card of that number, and DeviceError if there is none at all. A
/// restarted worker gets the card that the first one had, whatever its number is now, or DeviceError.
[[nodiscard]] gpu::Card choose_card(int device, const GpuDoor& door);

struct CardChoice {
  std::optional<gpu::Card> card;  ///< Else the CPU.
  std::string note{};
};

/// For work that needs no transform. Throws as choose_engine does.
[[nodiscard]] CardChoice choose_card_or_cpu(const EngineRequest& request, Seconds time_on_cpu, const GpuDoor& door);

/// For `iterations` squarings modulo 2^p - 1. Where the folder has no timings to go by, this spends up to two seconds
/// on the card, and adds them. Throws std::invalid_argument if the request cannot be met on this machine's cards, and
/// DeviceError if it needs a card and there is none.
[[nodiscard]] EngineChoice choose_engine(const EngineRequest& request, Exponent p, std::uint64_t iterations,
                                         const GpuDoor& door);

/// For a double-check: choose_engine's choice, and a second opinion. That is the other GPU engine or, where only one
/// can hold p, other lengths of it. The two ladders share no transform. Work for the CPU gets the CPU engine twice.
[[nodiscard]] std::array<EngineChoice, 2> choose_two_engines(const EngineRequest& request, Exponent p,
                                                             std::uint64_t iterations, const GpuDoor& door);

}  // namespace lehmer
