// Fault injection for the transform engines. Each function does nothing unless the engine is armed for its site.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/carry.hpp"
#include "common/runtime.hpp"
#include "engine/fault_injection.hpp"

namespace lehmer::gpu {

class DeviceFaults : public FaultInjector {
 public:
  explicit DeviceFaults(Queue& queue) : queue_(queue) {}

  /// Flips the bits of `mask` in device memory, at this point of the queue.
  void flip_bits(void* device_word, std::uint32_t mask);
  /// Flips one of the first `bit_count` bits of an array.
  void corrupt_bits(FaultSite site, void* device_array, std::uint64_t bit_count);
  /// Flips the sign, an exponent bit or one of the top 20 mantissa bits of a double in `values`.
  void corrupt_values(FaultSite site, const Complex* values, std::size_t count);
  /// Flips a bit of the subtrahend, of its index or of the multiplier.
  void corrupt_step(Step* step, std::uint64_t random);
  /// The fault, if any, that the next carry pass is to inject.
  [[nodiscard]] CarryFault take_carry_fault();

 private:
  Queue& queue_;
};

}  // namespace lehmer::gpu
