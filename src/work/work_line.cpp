// A keyword picks the reader of the fields. But for the Lucas-Lehmer lines, each field has its place.
#include "work/work_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "math/trial_depth.hpp"
#include "work/typing_errors.hpp"
#include "work/user_text.hpp"
#include "work/work_fields.hpp"

namespace lehmer {
namespace {

using work_fields::Reading;
using work_fields::refuse;
using Text = std::string_view;

constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
constexpr int kMostTestsSaved = 100;
constexpr std::size_t kMostFactorDigits = 20000;
constexpr std::uint64_t kUsualCurves = 100;
constexpr std::size_t kMaxLineBytes = 65536;

Text without_comment(Text text) {
  return trimmed(text.substr(0, std::min({text.find('#'), text.find("//"), text.find("\\\\")})));
}

/// As in Prime95, a B2 below B1 means no stage 2.
void raise_b2(std::optional<std::uint64_t> b1, std::optional<std::uint64_t>& b2, Reading& reading) {
  if (!b1 || !b2 || *b2 >= *b1) return;
  b2 = b1;
  reading.has_raised_b2 = true;
}

/// Hands out the fields in turn, after the id and the length and before the known factors.
class Fields {
 public:
  explicit Fields(Text text) {
    if (const std::size_t open = text.find('"'); open != Text::npos) {
      if (text.find('"', open + 1) != text.size() - 1)
        refuse("its known factors must come last, in one pair of quotes");
      factors_ = parse_factors(text.substr(open + 1, text.size() - open - 2));
      text = text.substr(0, open);
    }
    fields_ = comma_fields(text);
    if (work_fields::is_aid(peek())) {
      reading_.line.aid = next();
    } else if (peek() == "N/A" || peek() == "0") {
      next();
    }
    has_id_field_ = taken_ > 0;
    if (peek().starts_with("FFT")) {
      const Text field = next();
      reading_.line.length_hint = parse_length("FFT2", trimmed(field.substr(field.find('=') + 1)));
    }
  }

  Reading prp() {
    PrpOrder order{left() == 1 ? exponent() : mersenne(), usual_type(factors_)};
    order.known_factors = std::exchange(factors_, {});
    Pm1Order first{.p = order.p, .factored_bits = bits(), .tests_saved = 0, .known_factors = order.known_factors};
    reading_.progress = peek();
    if (left() > 0) first.tests_saved = tests_saved();
    if (first.tests_saved > 0) reading_.line.factor_first = first;
    if (const auto base = optional("the base"); base && *base != 3) {
      refuse(fmt::format("the base {} is not supported, only 3", *base));
    }
    if (const auto type = optional("the residue type")) {
      if (*type > 5) refuse(fmt::format("the residue type {} is not supported, only 1 to 5", *type));
      order.type = static_cast<ResidueType>(*type);
    }
    return finish(order);
  }

  Reading cert() {
    const Exponent p = mersenne();
    factors_.clear();  // The squarings are modulo 2^p - 1 all the same.
    return finish(CertOrder{p, number("the number of squarings")});
  }

  Reading pfactor() {
    const bool is_short_form = left() <= 3;
    Pm1Order order{.p = is_short_form ? exponent() : mersenne(), .known_factors = std::exchange(factors_, {})};
    order.factored_bits = bits();
    double saved = 0;
    if (!is_short_form) {
      saved = tests_saved();
    } else if (left() > 0) {
      saved = parse_number("the double-check flag", next(), 0, 1) == 1 ? 1 : work_fields::kFirstTestsSaved;
    }
    // As in gpuOwL, a line that names no saving runs all the same.
    if (saved > 0) order.tests_saved = saved;
    return finish(order);
  }

  Reading pminus1() {
    Pm1Order order{.p = mersenne(), .known_factors = std::exchange(factors_, {})};
    order.b1 = number("B1");
    if (const std::uint64_t b2 = number("B2"); b2 > 0) order.b2 = b2;
    raise_b2(order.b1, order.b2, reading_);
    order.factored_bits = bits();
    if (const auto start = optional("the start of stage 2"); start && start > order.b1) {
      refuse("a stage 2 that starts above B1 is not supported");
    }
    return finish(order);
  }

  Reading factor() {
    // mfaktc takes any word for the id, and reports only a true one.
    if (left() == 4 && !has_id_field_ && !is_made_of(peek(), "0123456789M.+- ")) next();
    const Text p = next();
    TrialOrder order{parse_number<Exponent>("the exponent", p.substr(p.starts_with('M') ? 1 : 0), 0, UINT32_MAX)};
    reading_.progress = peek();
    order.known_factors = std::exchange(factors_, {});
    order.from_bits = parse_bit_level("the lower bit level");
    order.to_bits = left() > 0 ? parse_bit_level("the upper bit level") : 0;
    if (order.to_bits == 0 && left() == 0) {
      order.to_bits = get_default_bit_level(order.p);
      if (order.from_bits >= order.to_bits) {
        refuse(fmt::format("it has no upper bit level, and the default for M{}, {}, is not above its lower level, {}",
                           order.p, order.to_bits, order.from_bits));
      }
    }
    return finish(order);
  }

  Reading ecm() {
    const auto [p, plus_one] = parse_form(/*allows_plus_one=*/true);
    EcmOrder order{.p = p, .known_factors = std::exchange(factors_, {}), .plus_one = plus_one};
    order.b1 = number("B1");
    order.b2 = optional("B2");
    raise_b2(order.b1, order.b2, reading_);
    order.curves = left() > 0 ? number("the number of curves") : kUsualCurves;
    order.sigma = optional("sigma");
    return finish(order);
  }

 private:
  [[nodiscard]] std::size_t left() const { return fields_.size() - taken_; }
  [[nodiscard]] Text peek() const { return left() > 0 ? fields_[taken_] : Text(); }

  Text next() {
    if (left() == 0) refuse("it has too few fields");
    return fields_[taken_++];
  }

  std::uint64_t number(Text what) { return parse_unsigned(what, next(), 0, kAny); }
  /// Rounded down, as in Prime95: a level that is partly done is searched whole.
  int parse_bit_level(Text what) {
    return static_cast<int>(std::floor(work_fields::parse_decimal(what, next(), kLargestBitLevel)));
  }
  Exponent exponent() { return parse_number<Exponent>("the exponent", next(), 0, kMaxExponent); }
  double tests_saved() { return work_fields::parse_decimal("the tests saved", next(), kMostTestsSaved); }

  /// Nothing for a 0 too, which means the default.
  std::optional<std::uint64_t> optional(Text what) {
    const std::uint64_t value = left() > 0 ? number(what) : 0;
    return value > 0 ? std::optional(value) : std::nullopt;
  }

  std::optional<double> bits() {
    if (left() == 0) return std::nullopt;
    return work_fields::parse_decimal("the depth of trial factoring", next(), kLargestBitLevel);
  }

  Exponent mersenne() { return parse_form(/*allows_plus_one=*/false).first; }

  /// k,b,n,c stands for k * b^n + c. Returns n, and whether c is 1.
  std::pair<Exponent, bool> parse_form(bool allows_plus_one) {
    const Text k = next();
    const Text b = next();
    const Text n = peek();
    const Exponent p = exponent();
    const Text c = next();
    const bool plus_one = allows_plus_one && (c == "1" || c == "+1");
    if (k != "1" || b != "2" || (c != "-1" && !plus_one)) {
      refuse(fmt::format("the form {} is not supported, only 1,2,p,-1{}", quote(fmt::format("{},{},{},{}", k, b, n, c)),
                         allows_plus_one ? " and 1,2,n,1" : ""));
    }
    return {p, plus_one};
  }

  Reading finish(Order order) {
    if (left() > 0) refuse(fmt::format("its field {} is one too many", quote(peek())));
    if (!factors_.empty()) refuse("it takes no known factors");
    reading_.line.order = std::move(order);
    return reading_;
  }

  std::vector<Text> fields_;
  std::size_t taken_ = 0;
  bool has_id_field_ = false;
  Factors factors_;
  Reading reading_;
};

Reading read_keyword(Text text) {
  const std::size_t equals = text.find('=');
  if (equals == Text::npos) refuse("a work line looks like Test=1257787");
  const Text keyword = trimmed(text.substr(0, equals));
  const Text rest = text.substr(equals + 1);
  if (keyword == "TEST" || keyword == "DOUBLECHECK") return work_fields::read_lucas(rest, keyword != "TEST");
  if (keyword == "PRP" || keyword == "PRPDC") return Fields(rest).prp();
  if (keyword == "CERT") return Fields(rest).cert();
  if (keyword == "PFACTOR") return Fields(rest).pfactor();
  if (keyword == "PMINUS1") return Fields(rest).pminus1();
  if (keyword == "FACTOR") return Fields(rest).factor();
  if (keyword == "ECM" || keyword == "ECM2") return Fields(rest).ecm();
  refuse("its keyword is unknown");
}

/// AutoPrimeNet may put bounds first, as in "B1=x,B2=y;". They hold for a P-1 run that has none of its own.
void take_bounds(Text prefix, Reading& reading) {
  WorkLine& line = reading.line;
  Pm1Order* const order = line.factor_first ? &*line.factor_first : std::get_if<Pm1Order>(&line.order);
  if (order == nullptr || order->b1) return;
  for (const Text field : comma_fields(prefix)) {
    if (!field.starts_with("B1=") && !field.starts_with("B2=")) refuse(quote(field) + " is not B1=x or B2=y");
    const std::uint64_t bound = parse_unsigned(field.substr(0, 2), trimmed(field.substr(3)), 0, kAny);
    if (bound > 0) (field[1] == '1' ? order->b1 : order->b2) = bound;
  }
  raise_b2(order->b1, order->b2, reading);
}

/// The length of "B1=x,B2=y;" before the keyword, or 0.
std::size_t get_prefix_length(Text text) {
  return text.starts_with("B1=") || text.starts_with("B2=") ? text.find(';') + 1 : 0;  // npos + 1 is 0.
}

Reading parse_fields(Text text) {
  const std::size_t prefix_length = get_prefix_length(text);
  Reading reading = read_keyword(text.substr(prefix_length));
  if (prefix_length > 0) take_bounds(text.substr(0, prefix_length - 1), reading);
  return reading;
}

bool is_plausible(Text text) {
  try {
    return !parse_fields(text).has_raised_b2;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::optional<Reading> read(Text upper) {
  if (is_utf16_line(upper)) refuse(kUtf16LineMessage);
  const Text text = without_comment(upper);
  if (text.empty() || text.starts_with(';') || text.starts_with('[')) return std::nullopt;
  const std::size_t prefix_length = get_prefix_length(text);
  if (prefix_length > 0) work_fields::require_plain_notation(text.substr(0, prefix_length - 1));
  work_fields::require_plain_notation(text.substr(prefix_length));
  work_fields::require_no_digit_grouping(text, is_plausible);
  return parse_fields(text);
}

}  // namespace

std::optional<WorkLine> parse_work_line(Text text) {
  if (text.size() > kMaxLineBytes) {
    refuse(fmt::format("it has {} bytes, and a line may have at most {}", text.size(), kMaxLineBytes));
  }
  std::optional<Reading> reading = read(upper_case(text));
  return reading ? std::optional(std::move(reading->line)) : std::nullopt;
}

std::string amend_work_line(Text text, Text value) {
  const std::string upper = upper_case(text);
  const Text field = read(upper).value_or(Reading{}).progress;
  return field.empty() ? std::string(text)
                       : std::string(text).replace(field.data() - upper.data(), field.size(), value);
}

Factors parse_factors(Text text) {
  if (text.size() > kMostFactorDigits) {
    refuse(fmt::format("the known factors may have at most {} digits in all", kMostFactorDigits));
  }
  Factors factors;
  for (const Text field : comma_fields(text)) {
    if (!is_made_of(field, kDigits)) refuse("a known factor must be a decimal number, not " + quote(field));
    factors.emplace_back(std::string(field), 10);
  }
  return factors;
}

}  // namespace lehmer
