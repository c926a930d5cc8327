// How the length of a transform is written.
#pragma once

#include <cstdint>
#include <string>

namespace lehmer {

/// The K of "4096K".
inline constexpr std::uint32_t kWordsPerK = 1024;

/// "4096K", or the plain number where that is not exact.
[[nodiscard]] inline std::string length_text(std::uint32_t length) {
  return length % kWordsPerK == 0 ? std::to_string(length / kWordsPerK) + "K" : std::to_string(length);
}

}  // namespace lehmer
