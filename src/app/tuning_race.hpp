// Finds the fastest transform for a job: from the card's file, or by a short race among the likeliest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "app/tuning_file.hpp"

namespace lehmer {

using Lengths = std::span<const std::uint32_t>;

/// The variants of a length that are worth a try when time is short, the likeliest first.
[[nodiscard]] std::vector<Transform> likely_variants(const gpu::Card& card, gpu::Method method, std::uint32_t length,
                                                     const GpuDoor& door);

/// The fastest variant of a length that has been timed and that the engine still has.
[[nodiscard]] std::optional<Timing> best_timing(const Tuning& tuning, const gpu::Card& card, gpu::Method method,
                                                std::uint32_t length, const GpuDoor& door);

/// What is known of one card's speed, for one job.
class Tuner {
 public:
  Tuner(const std::filesystem::path& folder, const gpu::Card& card, Exponent p, std::uint64_t iterations,
        const GpuDoor& door);

  /// The fastest transform among `lengths`, which are ascending and at least one. Races the likeliest first, unless
  /// that has been done, the job is too short to gain by it, or the card has other work.
  [[nodiscard]] Transform fastest(gpu::Method method, Lengths lengths);

  /// As fastest(), from the timings at hand alone. None if there are none.
  [[nodiscard]] std::optional<Timing> fastest_known(gpu::Method method, Lengths lengths) const;

  /// The fastest known variant of a length, else the likeliest.
  [[nodiscard]] Transform at_length(gpu::Method method, std::uint32_t length) const;

  /// Sentences for the user on what was timed since the last call, and what went wrong with that.
  [[nodiscard]] std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  [[nodiscard]] std::vector<Transform> candidates(gpu::Method method, Lengths lengths) const;
  [[nodiscard]] std::optional<std::uint32_t> listed_length(Lengths lengths) const;
  [[nodiscard]] Seconds time_to_spend(std::uint32_t length) const;
  /// False if the card failed or had other work. In that last case, `news` is left empty.
  bool race(const std::vector<Transform>& field, Seconds aim, Tuning& news);
  void remember(const Tuning& news, Seconds spent);

  gpu::Card card_;
  Exponent p_;
  std::uint64_t iterations_;
  const GpuDoor& door_;
  TuningFile file_;
  Tuning known_;
  Seconds spent_{};
  std::vector<std::string> notes_;
};

}  // namespace lehmer
