// Lines by their ends, whichever system wrote them, and strict numbers over std::from_chars.
#include "work/user_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <optional>
#include <stdexcept>
#include <system_error>

#include "job/notation.hpp"
#include "storage/file.hpp"

namespace lehmer {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kSpaces = " \t\r\n\f\v";

std::optional<std::uint64_t> number_within(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < least || value > most) return std::nullopt;
  return value;
}

std::uint32_t unit_of(std::string_view length) {
  if (length.ends_with('K') || length.ends_with('k')) return kWordsPerK;
  if (length.ends_with('M') || length.ends_with('m')) return kWordsPerK * kWordsPerK;
  return 1;
}

/// The size in bytes of the UTF-8 character that starts `text`, if it is a C0 or C1 control other than tab, DEL, or a
/// line or paragraph separator. Else 0.
std::size_t get_control_character_size(std::string_view text) {
  if (std::iscntrl(static_cast<unsigned char>(text.front())) != 0) return text.front() == '\t' ? 0 : 1;
  if (text.substr(0, 2) >= "\u0080" && text.substr(0, 2) <= "\u009f") return 2;
  return text.starts_with("\u2028") || text.starts_with("\u2029") ? 3 : 0;
}

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  std::string text;
  try {
    text = read_file(path, max_bytes);
  } catch (const RejectedFile& error) {
    throw std::invalid_argument(error.what());
  }
  // Zeros alone do not make it UTF-16: a power cut leaves them in place of an appended line, which is then a bad one.
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) return text;
  throw std::invalid_argument(fmt::format("{} is in UTF-16: save it as UTF-8", path.string()));
}

std::vector<TextLine> lines_of(std::string_view text) {
  std::vector<TextLine> lines;
  while (!text.empty()) lines.push_back(take_line(text, lines.size() + 1));
  return lines;
}

TextLine take_line(std::string_view& text, std::size_t number) {
  // Files that were joined have a mark in the middle.
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  // A line that was appended in UTF-16 leaves the second byte of its newline before the next line.
  if (text.starts_with('\0') && !text.substr(1).starts_with('\0')) text.remove_prefix(1);
  std::size_t end = 0;
  while (end < text.size() && text[end] != '\r' && text[end] != '\n') ++end;
  std::size_t newline_size = 1;
  for (const std::string_view newline : {std::string_view("\r\n"), std::string_view("\r\0\n", 3)}) {
    if (text.substr(end).starts_with(newline)) newline_size = newline.size();
  }
  const std::string_view whole = text.substr(0, end + newline_size);
  text.remove_prefix(whole.size());
  return {number, trimmed(whole.substr(0, end)), whole};
}

std::vector<std::string_view> comma_fields(std::string_view text) {
  std::vector<std::string_view> fields;
  while (!trimmed(text).empty()) {
    const std::size_t end = std::min(text.find(','), text.size());
    fields.push_back(trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return fields;
}

bool is_made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);  // npos + 1 is 0.
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return upper;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

std::string one_line(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const std::size_t control_size = get_control_character_size(text);
    line += control_size > 0 ? '?' : text.front();
    text.remove_prefix(std::max<std::size_t>(control_size, 1));
  }
  return line;
}

std::optional<bool> yes_or_no(std::string_view text) {
  const std::string word = upper_case(text);
  if (word == "1" || word == "TRUE" || word == "YES" || word == "ON") return true;
  if (word == "0" || word == "FALSE" || word == "NO" || word == "OFF") return false;
  return std::nullopt;
}

std::uint64_t parse_unsigned(std::string_view what, std::string_view text, std::uint64_t least, std::uint64_t most) {
  if (const auto value = number_within(text, least, most)) return *value;
  throw std::invalid_argument(
      fmt::format("{} must be a whole number from {} to {}, not {}", what, least, most, quote(text)));
}

std::uint32_t parse_length(std::string_view what, std::string_view text) {
  const std::uint32_t unit = unit_of(text);
  const std::string_view digits = unit == 1 ? text : text.substr(0, text.size() - 1);
  if (const auto count = number_within(digits, 1, std::numeric_limits<std::uint32_t>::max() / unit)) {
    return static_cast<std::uint32_t>(*count) * unit;
  }
  throw std::invalid_argument(
      fmt::format("{} must be a transform length such as 4096K or 4M, not {}", what, quote(text)));
}

}  // namespace lehmer
