// The value of an ini line, without its quotes and its comment. Errors are std::invalid_argument.
#pragma once

#include <cstdint>
#include <string_view>

namespace lehmer {

enum class IniValueType : std::uint8_t {
  kToken,  ///< A number, a switch or a list. Its own parser rejects stray characters.
  kName,   ///< UTF-8 text that goes into results.
  kPath,
  kFormat,  ///< Taken as it stands, with any # and quotes.
};

/// `text` is all that follows the equals sign. A name or a path is rejected if a part of it may be a comment, unless it
/// is quoted. Not for kFormat.
[[nodiscard]] std::string_view extract_ini_value(std::string_view key, IniValueType type, std::string_view text);

}  // namespace lehmer
