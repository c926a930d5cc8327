// 64-bit hashes by which the host compares what a kernel has read or written with what it expects. They are constexpr,
// which lets a kernel call them. A change to any one argument always changes the hash.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace lehmer {

/// A bijection in which each input bit affects every output bit: the output function of SplitMix64.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

template <class... Integers>
constexpr std::uint64_t hash_values(Integers... values) {
  std::uint64_t hash = 0;
  ((hash = mix_bits(hash ^ static_cast<std::uint64_t>(values))), ...);
  return hash;
}

/// One term of an array's checksum. The terms are added modulo 2^64, so threads may add them in any order.
constexpr std::uint64_t hash_word(std::uint32_t index, std::uint32_t word) {
  return mix_bits(std::uint64_t{index} << 32 | word);
}

/// The sum of hash_word() over an array of structures whose members are all 32-bit words.
template <class T>
std::uint64_t compute_array_checksum(std::span<const T> values) {
  static_assert(alignof(T) % alignof(std::uint32_t) == 0 && std::has_unique_object_representations_v<T>);
  const std::span bytes = std::as_bytes(values);
  std::uint64_t checksum = 0;
  for (std::uint32_t index = 0; index < bytes.size() / sizeof(std::uint32_t); ++index) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
    checksum += hash_word(index, word);
  }
  return checksum;
}

}  // namespace lehmer
