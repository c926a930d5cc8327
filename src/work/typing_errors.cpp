// A comma separates both fields and thousands, so Test=19,013 parses as the exponent 19. Such a line is rejected: to
// run it would report another number under its assignment id, and then remove it.
#include "work/typing_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "work/user_text.hpp"
#include "work/work_fields.hpp"

namespace lehmer::work_fields {
namespace {

using Text = std::string_view;

constexpr std::size_t kGroupDigits = 3;
/// A 64-bit number has at most 7 groups, and a line has at most 12 fields.
constexpr std::size_t kMaxSeparatorCount = 24;

constexpr Text kQuoteMessage = "it has smart or single quotes: known factors go between plain double quotes (\")";
constexpr Text kDashMessage = "it has a typographic dash: use the ASCII minus sign (-)";
constexpr auto kCharacterMessages = std::to_array<std::pair<Text, Text>>({
    {Text("\0", 1), "it has zero bytes, as a write that a crash interrupted leaves them"},
    {";", "it has a semicolon: fields are separated by commas, and a comment after them starts with #"},
    {"'", kQuoteMessage},
    {"\u2018", kQuoteMessage},
    {"\u2019", kQuoteMessage},
    {"\u201c", kQuoteMessage},
    {"\u201d", kQuoteMessage},
    {"\u2013", kDashMessage},
    {"\u2212", kDashMessage},
    {"\u00a0", "it has a non-breaking space (U+00A0)"},
});

bool is_scientific(Text field) {
  const std::size_t mark = field.find('E');
  if (mark == Text::npos || is_aid(field)) return false;
  const Text power = field.substr(mark + 1);
  return is_made_of(field.substr(0, mark), "0123456789.") && power.size() <= 3 && is_made_of(power, "0123456789+");
}

/// Whether the character at `index` is a comma between a digit and a group of exactly three digits.
bool may_be_separator(Text line, std::size_t index) {
  if (index == 0 || index >= line.size() || line[index] != ',' || !kDigits.contains(line[index - 1])) return false;
  const Text rest = line.substr(index + 1);
  return std::min(rest.find_first_not_of(kDigits), rest.size()) == kGroupDigits;
}

/// The index at which the digits before `end` start.
std::size_t find_number_start(Text line, std::size_t end) { return line.find_last_not_of(kDigits, end - 1) + 1; }

[[noreturn]] void reject_grouping(Text number) {
  refuse(fmt::format("{} seems to be one number with a comma between its digits: write it without thousands separators",
                     quote(number)));
}

/// Whether the field that ends at `end` can be a number's leading group: it is not an id, and has no leading zero.
bool is_leading_group(Text line, std::size_t end) {
  const Text field = trimmed(line.substr(0, end).substr(line.find_last_of("=,", end - 1) + 1));
  const Text digits = field.substr(field.starts_with('M') ? 1 : 0);
  return !is_aid(field) && is_made_of(digits, kDigits) && !digits.starts_with('0');
}

}  // namespace

void require_plain_notation(Text fields) {
  for (const auto& [character, message] : kCharacterMessages) {
    if (fields.contains(character)) refuse(std::string(message));
  }
  if (const auto* const byte = std::ranges::find_if(fields, [](unsigned char code) { return code > 127; });
      byte != fields.end()) {
    refuse(fmt::format("it has a character outside ASCII, such as a smart quote (byte 0x{:02X})",
                       static_cast<unsigned char>(*byte)));
  }
  if (fields.starts_with('"') || trimmed(fields.substr(fields.find('=') + 1)).starts_with('"')) {
    refuse("it has double quotes around its keyword or first field: only known factors are quoted");
  }
  for (const Text field : comma_fields(fields)) {
    const Text value = trimmed(field.substr(field.find('=') + 1));
    if (is_made_of(value, "0123456789. \t") && value.find_first_of(" \t") != Text::npos) {
      refuse(fmt::format("{} has a space or a tab between digits: fields are separated by commas", quote(value)));
    }
    if (is_scientific(value)) {
      refuse(fmt::format("{} is in scientific notation: write out all of the number's digits", quote(value)));
    }
  }
}

void require_no_digit_grouping(Text line, const std::function<bool(Text)>& is_plausible) {
  const Text fields = line.substr(0, line.find('"'));
  std::size_t separator_count = 0;
  for (std::size_t first = fields.find(','); first != Text::npos; first = fields.find(',', first + 1)) {
    if (!may_be_separator(fields, first) || !is_leading_group(fields, first)) continue;
    const std::size_t start = find_number_start(fields, first);
    // A longer leading group is a field if the line is valid as written, as in B2,CURVES = 5000000,150.
    const bool may_be_grouped = first - start <= kGroupDigits || !is_plausible(line);
    std::string joined(line.substr(0, first));
    Text number;
    for (std::size_t comma = first; may_be_separator(fields, comma); comma += 1 + kGroupDigits) {
      if (++separator_count > kMaxSeparatorCount)
        refuse("it has too many fields, or numbers with thousands separators");
      const std::size_t end = comma + 1 + kGroupDigits;
      joined += fields.substr(comma + 1, kGroupDigits);
      const char next = end < fields.size() ? fields[end] : ',';
      const bool is_number_end = Text(",; \t.").contains(next);
      // A group with a leading zero is never a field, as in 19,013 or 4,096K. A length such as 512K is one.
      const bool has_leading_zero = fields[comma + 1] == '0' && (is_number_end || next == 'K' || next == 'M');
      if (has_leading_zero ||
          (may_be_grouped && is_number_end && is_plausible(joined + std::string(line.substr(end))))) {
        number = fields.substr(start, end - start);
      }
    }
    if (!number.empty()) reject_grouping(number);
  }
}

}  // namespace lehmer::work_fields
