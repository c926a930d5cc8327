// The one checksum of names, stored files and results.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace lehmer {

/// zlib's CRC-32.
[[nodiscard]] inline std::uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace lehmer
