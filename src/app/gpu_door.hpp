// What choosing and timing engines needs from the machine, as values, so that tests can stand in for a card.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "app/card_sharing.hpp"
#include "gpu.hpp"
#include "work/observer.hpp"

namespace lehmer {

/// The calls of gpu.hpp, and the clock by which engines are timed.
struct GpuDoor {
  std::function<decltype(gpu::cards)> cards = gpu::cards;
  std::function<decltype(gpu::lengths)> lengths = gpu::lengths;
  std::function<decltype(gpu::largest_safe_exponent)> largest_safe_exponent = gpu::largest_safe_exponent;
  std::function<decltype(gpu::safe_lengths)> safe_lengths = gpu::safe_lengths;
  std::function<decltype(gpu::variants)> variants = gpu::variants;
  std::function<decltype(gpu::make_engine)> make_engine = gpu::make_engine;
  std::function<bool(const gpu::Card&)> is_shared = lehmer::is_shared;
  std::function<Seconds()> now = [] { return Seconds(std::chrono::steady_clock::now().time_since_epoch()); };
};

/// One way to square on a card: the arguments of gpu::make_engine, less the card and the exponent.
struct Transform {
  gpu::Method method = gpu::Method::kCufft;
  std::uint32_t length = 0;  ///< In words.
  std::string variant{};     ///< Empty for the first.

  bool operator==(const Transform&) const = default;
};

}  // namespace lehmer
