// The door to the GPU engines. Plain C++: nothing above this header sees CUDA.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.hpp"

namespace lehmer::gpu {

struct Card {
  int index = 0;  ///< Among the cards that CUDA_VISIBLE_DEVICES leaves.
  std::string name;
  std::string uuid;
  std::string pci_address;
  std::string driver;          ///< The CUDA version that the driver offers, such as "13.0".
  int compute_capability = 0;  ///< 10 * major + minor.
  int multiprocessors = 0;
  int clock_mhz = 0;
  int memory_clock_mhz = 0;
  std::uint64_t memory_bytes = 0;

  std::uint64_t shared_bytes_per_block = 0;
  bool drives_display = false;
};

/// The same card, described as the oldest that we support, so that it runs what that one would.
inline Card as_oldest_card(Card card) {
  card.compute_capability = 75;
  card.shared_bytes_per_block = 64 << 10;
  return card;
}

/// The cards present, at least one. Throws DeviceError with the reason, in one line, if there is none to use: no
/// driver, an old one, no card, or a build without CUDA.
std::vector<Card> cards();

enum class Method { kFused, kCufft };

/// The lengths, in words, that the method offers on this card, shortest first. The cufft engine also takes any other
/// multiple of four, up to 2^27.
std::vector<std::uint32_t> lengths(const Card& card, Method method);

/// The largest exponent for which a whole test at this length needs a retry less than once in a hundred.
Exponent largest_safe_exponent(Method method, std::uint32_t length);

/// Those of lengths() that a whole test of p can use. Empty if p is too small or too large for the method.
std::vector<std::uint32_t> safe_lengths(const Card& card, Method method, Exponent p);

/// Names, without spaces, for the ways in which the method can do a length: same results, different speeds. The
/// likeliest to be fastest comes first. Empty if it cannot do the length. The cufft engine has one way.
std::vector<std::string> variants(const Card& card, Method method, std::uint32_t length);

/// Throws std::invalid_argument, with one line for the user, if the method has no such length or variant, or the length
/// cannot hold p at all. One that is merely past its safe limit is accepted, and shows it in its round-off. Throws
/// DeviceError if the card fails, or OutOfMemory; so does every call of the engine. No variant means the first.
std::unique_ptr<Engine> make_engine(const Card& card, Method method, Exponent p, std::uint32_t length,
                                    const std::string& variant = {});

/// For tests of the checks: make_engine, but a length that is far too short for p is accepted too.
std::unique_ptr<Engine> make_overfull_engine(const Card& card, Method method, Exponent p, std::uint32_t length,
                                             const std::string& variant = {});

}  // namespace lehmer::gpu
