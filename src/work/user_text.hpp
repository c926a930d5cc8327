// Text as users write it, in flags, ini files and work files. Line ends, a byte order mark and spaces at either end
// mean nothing. Numbers are decimal digits and nothing else, so that a slip is refused and never read as another
// number.
//
// Whatever refuses does so by throwing std::invalid_argument with one line for the user.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lehmer {

inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kHexDigits = "0123456789ABCDEF";

struct TextLine {
  std::size_t number = 0;  ///< From 1.
  std::string_view text;   ///< Trimmed.
  std::string_view whole;  ///< As it stands in the file, with its line end if it has one.
};

inline constexpr std::size_t kMaxIniFileBytes = std::size_t{1} << 20;

/// Throws std::system_error if the file cannot be read. Rejects one that is in UTF-16, is not a regular file, or has
/// more than `max_bytes`.
[[nodiscard]] std::string read_text(const std::filesystem::path& path, std::size_t max_bytes = kMaxIniFileBytes);
/// The views point into `text`.
[[nodiscard]] std::vector<TextLine> lines_of(std::string_view text);
/// Takes the first line off `text`, and gives it that number.
TextLine take_line(std::string_view& text, std::size_t number);
/// What stands between commas: trimmed, empty ones too, but none after a closing comma.
[[nodiscard]] std::vector<std::string_view> comma_fields(std::string_view text);

/// Whether a line has the zero bytes of UTF-16 between its characters, as PowerShell's >> appends it.
[[nodiscard]] inline bool is_utf16_line(std::string_view line) {
  for (std::size_t index = 0; index + 2 < line.size(); ++index) {
    if (line[index] == '\0' && line[index + 1] != '\0' && line[index + 2] == '\0') return true;
  }
  return false;
}
inline constexpr const char* kUtf16LineMessage = "it is in UTF-16, as PowerShell's >> writes it: save it as UTF-8";

/// False for an empty text.
[[nodiscard]] bool is_made_of(std::string_view text, std::string_view letters);
[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::string upper_case(std::string_view text);
/// The user's own words for a message: in quotes, cut short if long, and harmless to a terminal.
[[nodiscard]] std::string quote(std::string_view text);
/// With a ? for each control character, so that it is one line whatever words of the user it quotes.
[[nodiscard]] std::string one_line(std::string_view text);

/// For 1, true, yes, on and their opposites. Else nothing.
[[nodiscard]] std::optional<bool> yes_or_no(std::string_view text);
/// `what` names the number in the refusal.
[[nodiscard]] std::uint64_t parse_unsigned(std::string_view what, std::string_view text, std::uint64_t least,
                                           std::uint64_t most);

/// The same in the caller's type, for 0 <= least <= most.
template <typename Integer>
[[nodiscard]] Integer parse_number(std::string_view what, std::string_view text, Integer least, Integer most) {
  return static_cast<Integer>(
      parse_unsigned(what, text, static_cast<std::uint64_t>(least), static_cast<std::uint64_t>(most)));
}

/// A transform length in words: "4194304", "4096K" or "4M", with the letter in either case.
[[nodiscard]] std::uint32_t parse_length(std::string_view what, std::string_view text);

}  // namespace lehmer
