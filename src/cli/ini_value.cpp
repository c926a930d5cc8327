// Any text is a valid name or path, so no later check would notice a quote or a comment that was left in one.
#include "cli/ini_value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Text = std::string_view;

/// Opening and closing quotes: plain, and as word processors substitute them.
constexpr auto kQuotePairs = std::to_array<std::pair<Text, Text>>({{"\"", "\""},
                                                                   {"'", "'"},
                                                                   {"\u201c", "\u201d"},
                                                                   {"\u2018", "\u2019"},
                                                                   {"\u201d", "\u201d"},
                                                                   {"\u201e", "\u201c"},
                                                                   {"\u00ab", "\u00bb"}});

bool is_comment(Text text) { return text.starts_with('#') || text.starts_with(';') || text.starts_with("//"); }

bool is_blank(char character) { return character == ' ' || character == '\t'; }

bool is_utf8(Text text) {
  try {
    static_cast<void>(std::filesystem::path(text).u32string());
    return true;
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
}

[[noreturn]] void reject(Text key, Text value, Text reason) {
  throw std::invalid_argument(fmt::format("the value of {}, {}, {}", key, quote(value), reason));
}

/// Nothing if `text` does not start with a quote.
std::optional<Text> extract_quoted(Text key, Text text) {
  for (const auto& [opening, closing] : kQuotePairs) {
    if (!text.starts_with(opening)) continue;
    const std::size_t end = text.find(closing, opening.size());
    if (end == Text::npos) reject(key, text, "has no closing quote");
    const Text rest = trimmed(text.substr(end + closing.size()));
    if (!rest.empty() && !is_comment(rest)) reject(key, text, "has text after its closing quote");
    return text.substr(opening.size(), end - opening.size());
  }
  return std::nullopt;
}

/// In a name or a path, a # that is attached to a word, as in "rig #2", is not taken for a comment.
Text remove_comment(IniValueType type, Text text) {
  for (std::size_t index = 0; index < text.size(); ++index) {
    const Text rest = text.substr(index);
    const bool starts_word = index == 0 ? !rest.starts_with("//") : is_blank(text[index - 1]);
    const bool is_ambiguous = type != IniValueType::kToken && rest[0] == '#' && rest.size() > 1 && !is_blank(rest[1]);
    if (starts_word && is_comment(rest) && !is_ambiguous) return trimmed(text.substr(0, index));
  }
  return text;
}

void require_unambiguous(Text key, IniValueType type, Text value) {
  const std::size_t hash = value.find('#');
  const bool is_hash_ambiguous =
      hash != Text::npos && (type == IniValueType::kPath || hash == 0 || is_blank(value[hash - 1]));
  if (is_hash_ambiguous || value.contains(';')) {
    reject(key, value,
           fmt::format(
               "has a {0} that may start a comment: put the value in double quotes, or a space on each side of the {0}",
               is_hash_ambiguous ? '#' : ';'));
  }
  if (std::ranges::any_of(kQuotePairs, [&](const auto& pair) { return value.ends_with(pair.second); })) {
    reject(key, value, "has no opening quote");
  }
  if (type == IniValueType::kPath && value.contains('\\')) {
    reject(key, value, "has a backslash: directories are separated by /");
  }
}

}  // namespace

Text extract_ini_value(Text key, IniValueType type, Text text) {
  text = trimmed(text);
  const std::optional<Text> quoted = extract_quoted(key, text);
  const Text value = quoted ? *quoted : remove_comment(type, text);
  // A quoted path may have any bytes, as a file's name may.
  if (!is_utf8(value) && (!quoted || type != IniValueType::kPath)) {
    reject(key, value, "is not valid UTF-8: save the file as UTF-8");
  }
  if (!quoted && value.contains("\u00a0")) reject(key, value, "has a non-breaking space (U+00A0)");
  if (!quoted && type != IniValueType::kToken) require_unambiguous(key, type, value);
  return value;
}

}  // namespace lehmer
