// The arithmetic of a proof's spans and points.
#include "math/proof_layout.hpp"

#include <algorithm>
#include <cmath>

#include "job/order.hpp"

namespace lehmer {

std::uint64_t proof_span(Exponent p, int level) { return ((std::uint64_t{p} - 1) >> level) + 1; }

std::uint64_t proof_point(Exponent p, int level, std::uint64_t leaf) {
  std::uint64_t point = proof_span(p, level + 1);
  for (int bit = 0; bit < level; ++bit) point += (leaf >> bit & 1) * proof_span(p, level - bit);
  return point;
}

std::vector<std::uint64_t> proof_points(Exponent p, int power) {
  std::vector<std::uint64_t> points;
  for (int level = 0; level < power; ++level) {
    for (std::uint64_t leaf = 0; leaf >> level == 0; ++leaf) points.push_back(proof_point(p, level, leaf));
  }
  std::ranges::sort(points);
  return points;
}

int largest_proof_power(Exponent p) {
  // Each rounding up takes one from the gap between two points, which begins as the last span.
  int power = kLargestProofPower;
  while (power > 0 && proof_span(p, power) <= static_cast<std::uint64_t>(power)) --power;
  return power;
}

int usual_proof_power(Exponent p) {
  // As GIMPS's other programs have it: 10 from this exponent up, and one more for each fourfold.
  constexpr double kFirstOfPowerTen = 6e7;
  const int power = 10 + static_cast<int>(std::floor(std::log2(p / kFirstOfPowerTen) / 2));
  return std::min(std::max(power, 1), largest_proof_power(p));
}

std::uint64_t proof_disk_bytes(Exponent p, int power) {
  constexpr std::uint64_t kBlock = 4096;  // What a file may take beyond its residue.
  const std::uint64_t files = (std::uint64_t{1} << power) + 2 * static_cast<std::uint64_t>(power);
  return power == 0 ? 0 : files * (residue_bytes(p) + kBlock);
}

}  // namespace lehmer
