// One line of a work file, in the grammars of CUDALucas, Prime95, mfaktc and AutoPrimeNet together. docs/queue.md has
// them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "job/order.hpp"

namespace lehmer {

struct WorkLine {
  Order order;
  std::string aid{};  ///< PrimeNet's assignment id, or empty.
  std::optional<std::uint32_t> length_hint{};
  /// For a test whose line says that P-1 has yet to be done.
  std::optional<Pm1Order> factor_first{};

  bool operator==(const WorkLine&) const = default;
};

/// Nothing for a blank line, a comment or a section's heading. Throws std::invalid_argument with the reason, for a line
/// that is bad or asks for what we cannot do.
[[nodiscard]] std::optional<WorkLine> parse_work_line(std::string_view text);

/// A good line, with the field that says how far its work has come set to `value`, and every other byte kept. That
/// field is pm1done in a Test= line, the tests saved in a PRP= line, and the lower bit level in a Factor= line.
[[nodiscard]] std::string amend_work_line(std::string_view text, std::string_view value);

/// Decimal numbers with commas between them, for the known factors of a line or a command.
[[nodiscard]] Factors parse_factors(std::string_view text);

}  // namespace lehmer
