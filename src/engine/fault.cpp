// Packs fault counts into PrimeNet's error code.
#include "engine/fault.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lehmer {
namespace {

struct Counter {
  FaultKind kind;
  int lowest_bit;
  std::uint64_t largest;
  const char* name;
};

constexpr std::array kCounters{
    Counter{FaultKind::kJacobi, 4, 15, "Jacobi"},
    Counter{FaultKind::kRoundoff, 8, 63, "Roundoff"},
    Counter{FaultKind::kImpossibleState, 14, 1, "impossible-residue"},
    Counter{FaultKind::kInvalidWord, 16, 15, "invalid-word"},
    Counter{FaultKind::kStrongCheck, 20, 15, "strong-check"},
    Counter{FaultKind::kChecksum, 20, 15, "checksum"},
    Counter{FaultKind::kRepeatedRoundoff, 24, 63, "Roundoff"},
    Counter{FaultKind::kRestart, 0, 0, "restarts"},  // The code has no field for these.
};

}  // namespace

void require_checksum(std::string_view description, std::uint64_t actual, std::uint64_t expected) {
  if (actual != expected) {
    throw Fault(FaultKind::kChecksum,
                fmt::format("{} has checksum {:#x}, expected {:#x}", description, actual, expected));
  }
}

std::map<std::string, std::uint64_t> named_errors(const FaultCounts& counts) {
  std::map<std::string, std::uint64_t> named;
  for (const Counter& counter : kCounters) {
    if (const auto found = counts.find(counter.kind); found != counts.end()) named[counter.name] += found->second;
  }
  return named;
}

std::string error_code(const FaultCounts& counts) {
  std::map<int, std::uint64_t> fields;  // By lowest bit: two kinds may share a field.
  for (const Counter& counter : kCounters) {
    if (const auto found = counts.find(counter.kind); found != counts.end()) {
      std::uint64_t& field = fields[counter.lowest_bit];
      field += std::min(found->second, counter.largest - field);
    }
  }
  std::uint64_t code = 0;
  for (const auto& [lowest_bit, count] : fields) code |= count << lowest_bit;
  return fmt::format("{:08X}", code);
}

}  // namespace lehmer
