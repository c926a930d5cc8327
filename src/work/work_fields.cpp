// A line that could mean two things is refused, since running the wrong one would also remove the line.
#include "work/work_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>
#include <vector>

#include "work/user_text.hpp"

namespace lehmer::work_fields {
namespace {

constexpr std::size_t kAidDigits = 32;
/// CUDALucas's least exponent. From here up, an exponent cannot be mistaken for another field, wherever it stands.
constexpr Exponent kUnmistakable = 7500;
constexpr Exponent kMostBits = 99;

/// The fields of a Lucas-Lehmer line. Each shows its kind by its form.
class TestFields {
 public:
  explicit TestFields(std::string_view text) {
    bool first = true;
    for (const std::string_view field : comma_fields(text)) {
      if (!field.empty()) take(field, std::exchange(first, false));
    }
  }

  [[nodiscard]] Reading reading(bool second_test) const {
    const Exponent p = exponent();
    Reading reading{line_};
    reading.line.order = LucasOrder{.p = p, .second_test = second_test};
    if (numbers_.size() != 3 || numbers_[0] != p || numbers_[1] > kMostBits || numbers_[2] > 1) return reading;
    reading.progress = last_number_;
    if (numbers_[2] == 0) {
      reading.line.factor_first = {
          .p = p, .factored_bits = numbers_[1], .tests_saved = second_test ? 1.0 : kFirstTestsSaved};
    }
    return reading;
  }

 private:
  void take(std::string_view field, bool first) {
    const std::size_t letter = field.find_first_of("ABCDEFKM");
    if (field == "N/A" || (first && field == "0")) return;
    if (is_aid(field)) {
      take_aid(field);
    } else if (const auto key = trimmed(field.substr(0, field.find('=')));
               key != field && (key == "FFT" || key == "FFT2")) {
      take_length(trimmed(field.substr(field.find('=') + 1)));
    } else if (letter == std::string_view::npos) {
      take_number(field);
    } else if (field.starts_with('M') && is_made_of(field.substr(1), kDigits)) {
      take_number(field.substr(1));
    } else if (field[letter] == 'K' || field[letter] == 'M') {
      take_length(field);
    } else {
      take_aid(field);  // CUDALucas takes any such word for the id.
      odd_aid_ = true;
    }
  }

  void take_aid(std::string_view field) {
    if (!line_.aid.empty()) refuse("it has two assignment ids");
    if (!is_made_of(field, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-_")) refuse(quote(field) + " is no assignment id");
    line_.aid = field;
  }

  void take_length(std::string_view field) {
    if (line_.length_hint) refuse("it has two transform lengths");
    if (field.starts_with('0')) refuse("its transform length " + quote(field) + " has a leading zero");
    line_.length_hint = parse_length("a field with K or M", field);
  }

  void take_number(std::string_view field) {
    last_number_ = field;
    // Prime95 allows a depth of trial factoring such as 74.5.
    const std::size_t point = field.find('.');
    const bool depth = point == 2 && !numbers_.empty() && is_made_of(field.substr(point + 1), kDigits);
    numbers_.push_back(parse_number<Exponent>("each number", depth ? field.substr(0, point) : field, 0, kMaxExponent));
  }

  /// The others are the depth of trial factoring and whether P-1 was done.
  [[nodiscard]] Exponent exponent() const {
    if (numbers_.empty()) refuse("it has no exponent");
    const auto large = std::ranges::count_if(numbers_, [](Exponent number) { return number >= kUnmistakable; });
    if (large > 0 && std::ranges::count_if(numbers_, [](Exponent number) { return number > kMostBits; }) > 1) {
      refuse("two of its numbers could be the exponent; a transform length needs K or M");
    }
    if (large > 0) return std::ranges::max(numbers_);
    const bool in_order = !odd_aid_ && numbers_.size() <= 3 && (numbers_.size() < 2 || numbers_[1] <= kMostBits) &&
                          (numbers_.size() < 3 || numbers_[2] <= 1);
    if (!in_order) refuse("its fields are not [AID,]exponent[,bits[,0 or 1]]");
    return numbers_.front();
  }

  WorkLine line_;
  std::vector<Exponent> numbers_;
  std::string_view last_number_;
  bool odd_aid_ = false;
};

}  // namespace

void refuse(const std::string& reason) { throw std::invalid_argument(reason); }

bool is_aid(std::string_view field) { return field.size() == kAidDigits && is_made_of(field, kHexDigits); }

double parse_decimal(std::string_view what, std::string_view text, int most) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, std::chars_format::fixed);
  if (is_made_of(text, "0123456789.") && stop == end && error == std::errc() && value <= most) return value;
  refuse(fmt::format("{} must be a number from 0 to {}, not {}", what, most, quote(text)));
}

Reading read_lucas(std::string_view text, bool second_test) { return TestFields(text).reading(second_test); }

}  // namespace lehmer::work_fields
