// Numbers as users write them: 1000003, 2^1277-1, M1277 or (2^499-1)/20959.
#pragma once

#include <gmpxx.h>

#include <cstddef>
#include <string_view>

namespace lehmer {

/// No value on the way may have more bits.
inline constexpr std::size_t kMostExpressionBits = 100'000'000;

/// Decimal numbers joined by + - * / ^ and brackets, with the usual ranks; Mp is 2^p - 1. Spaces between them mean
/// nothing. Throws std::invalid_argument, with one line for the user, if the text is malformed, a division is not
/// exact, or the value would be huge or take more than a second or so.
[[nodiscard]] mpz_class evaluate(std::string_view text);

}  // namespace lehmer
