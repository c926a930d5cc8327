#include "common/device_faults.hpp"

namespace lehmer::gpu {

void DeviceFaults::flip_bits(void* device_word, std::uint32_t mask) {
  std::uint32_t word = 0;
  queue_.copy(&word, device_word, sizeof word);
  queue_.wait();
  word ^= mask;
  queue_.copy(device_word, &word, sizeof word);
}

void DeviceFaults::corrupt_bits(FaultSite site, void* device_array, std::uint64_t bit_count) {
  if (const auto random = take_fault(site)) {
    const std::uint64_t bit = *random % bit_count;
    flip_bits(static_cast<std::uint32_t*>(device_array) + bit / 32, 1U << bit % 32);
  }
}

void DeviceFaults::corrupt_values(FaultSite site, const Complex* values, std::size_t count) {
  if (const auto random = take_fault(site)) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a fault does not respect constness.
    auto* const halves = reinterpret_cast<std::uint32_t*>(const_cast<Complex*>(values));
    flip_bits(halves + (2 * (*random / 32 % (2 * count)) + 1), 1U << *random % 32);
  }
}

void DeviceFaults::corrupt_step(Step* step, std::uint64_t random) {
  if (random % 4 == 0) {
    flip_bits(&step->multiplier, 2);
  } else if (random % 4 == 1) {
    flip_bits(&step->place, 1U << random / 4 % 32);
  } else {
    flip_bits(&step->subtrahend, 1U << random / 4 % kMinBitsPerWord);
  }
}

CarryFault DeviceFaults::take_carry_fault() {
  const auto carry = take_fault(FaultSite::kCarry);
  const auto random = carry ? carry : take_fault(FaultSite::kOutputWord);
  if (!random) return {};
  const std::int32_t mask = 1 << *random % kMinBitsPerWord;
  return {.carry_mask = carry ? mask : 0,
          .word_mask = carry ? 0 : mask,
          .block = static_cast<std::uint16_t>(*random >> 8),
          .thread = static_cast<std::uint16_t>(*random >> 24)};
}

}  // namespace lehmer::gpu
