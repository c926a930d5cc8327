// Causes of a bad work line that lie in how it was typed or saved, and that a field's own error message would not name.
// Each function takes a line in upper case, without its comment, and throws std::invalid_argument with the cause.
#pragma once

#include <functional>
#include <string_view>

namespace lehmer::work_fields {

/// Rejects zero bytes, misplaced or smart quotes, separators other than the comma, characters outside ASCII, and
/// scientific notation.
void require_plain_notation(std::string_view fields);

/// Rejects a line in which a comma may be a thousands separator: one that precedes a group such as 013, or one without
/// which `is_plausible` accepts the line.
void require_no_digit_grouping(std::string_view line, const std::function<bool(std::string_view)>& is_plausible);

}  // namespace lehmer::work_fields
