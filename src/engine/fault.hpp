// A fault is a wrong or doubtful computation that doing the work again may cure. The runner catches it, counts it and
// goes back to the last good state; the counts travel with the checkpoints and end up in the result.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lehmer {

/// Checkpoints store these numbers: add to the end, and never renumber.
enum class FaultKind : std::uint8_t {
  kRoundoff = 0,          ///< A word was too far from an integer to be sure which one it meant.
  kRepeatedRoundoff = 1,  ///< The same again on the retry, so the length is to blame and not the card.
  kInvalidWord = 2,       ///< A word was NaN, infinite or too large to carry.
  kImpossibleState = 3,   ///< The residue is one that the test cannot reach, such as that of a zeroed buffer.
  kJacobi = 4,            ///< A Jacobi symbol has the wrong sign.
  kStrongCheck = 5,       ///< An identity between residues fails, or two runs of the same work differ.
  kRestart = 6,           ///< The worker process failed or hung, and another took its place.
  kChecksum = 7,          ///< A result does not have the checksum that its inputs imply.
};

using FaultCounts = std::map<FaultKind, std::uint64_t>;

class Fault : public std::runtime_error {
 public:
  Fault(FaultKind kind, const std::string& what) : std::runtime_error(what), kind_(kind) {}
  [[nodiscard]] FaultKind kind() const { return kind_; }

 private:
  FaultKind kind_;
};

/// Throws a Fault of the kind kChecksum, which names `description`, unless `actual` equals `expected`.
void require_checksum(std::string_view description, std::uint64_t actual, std::uint64_t expected);

/// PrimeNet's `errors`: the counts by name, without those that are zero.
[[nodiscard]] std::map<std::string, std::uint64_t> named_errors(const FaultCounts& counts);

/// PrimeNet's `error-code`: eight hex digits of saturating counters, laid out as Prime95 does.
[[nodiscard]] std::string error_code(const FaultCounts& counts);

}  // namespace lehmer
