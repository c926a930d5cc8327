// Times one transform, as a test would run it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "app/gpu_door.hpp"

namespace lehmer {

struct Measurement {
  /// The best of the passes. None if the transform's round-off was such that a test could not use it.
  std::optional<Seconds> per_iteration;
  /// How long the engine took to make.
  Seconds set_up{};
};

/// Makes an engine, warms it up, and times `passes` chains of Lucas-Lehmer steps, each of about 15 ms or more. After
/// the first it asks `enough`, if given, before each further one. Throws what gpu::make_engine and the engine throw.
[[nodiscard]] Measurement time_transform(const gpu::Card& card, const Transform& transform, Exponent p,
                                         std::uint32_t passes, const GpuDoor& door,
                                         const std::function<bool()>& enough = {});

}  // namespace lehmer
