// Recursive descent. Each operation's size and cost are judged before it is done.
#include "math/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "engine/bits.hpp"

namespace lehmer {
namespace {

constexpr int kDeepest = 100;
/// In products of words, roughly.
constexpr double kMostWork = 3e8;
/// Past so many words, a longer factor hardly makes a product dearer for each word of the result.
constexpr double kLongFactorWords = 200;

double bits_of(const mpz_class& x) { return static_cast<double>(bit_length(x)); }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  mpz_class whole() {
    mpz_class value = sum();
    skip_spaces();
    if (place_ < text_.size()) refuse_here("an operator");
    return value;
  }

 private:
  [[noreturn]] void refuse_here(std::string_view wanted) const {
    const std::string where = place_ < text_.size() ? fmt::format("at character {}", place_ + 1) : "at its end";
    throw std::invalid_argument(fmt::format("the number is malformed: {} is missing {}", wanted, where));
  }

  void skip_spaces() { place_ = std::min(text_.find_first_not_of(" \t\r\n", place_), text_.size()); }

  bool take(char sign) {
    skip_spaces();
    const bool there = place_ < text_.size() && text_[place_] == sign;
    if (there) ++place_;
    return there;
  }

  /// For a result of so many bits, whose shorter factor has so many.
  void afford(double bits, double factor_bits = 0) {
    work_ += bits / GMP_NUMB_BITS * std::clamp(factor_bits / GMP_NUMB_BITS, 1.0, kLongFactorWords);
    if (bits > kMostExpressionBits || work_ > kMostWork) throw std::invalid_argument("the number is too large");
  }

  mpz_class sum() {
    for (mpz_class value = product();;) {
      const bool adds = take('+');
      if (!adds && !take('-')) return value;
      const mpz_class term = product();
      afford(std::max(bits_of(value), bits_of(term)));
      value += adds ? term : mpz_class(-term);
    }
  }

  mpz_class product() {
    for (mpz_class value = power();;) {
      const bool multiplies = take('*');
      if (!multiplies && !take('/')) return value;
      const std::size_t sign_at = place_;
      const mpz_class other = power();
      afford(bits_of(value) + (multiplies ? bits_of(other) : 0), std::min(bits_of(value), bits_of(other)));
      if (multiplies) {
        value *= other;
        continue;
      }
      mpz_class rest = 1;
      if (other != 0) mpz_tdiv_qr(value.get_mpz_t(), rest.get_mpz_t(), value.get_mpz_t(), other.get_mpz_t());
      if (rest != 0) throw std::invalid_argument(fmt::format("the division at character {} is not exact", sign_at));
    }
  }

  mpz_class power() {
    if (++depth_ > kDeepest) throw std::invalid_argument("the number has too many brackets or powers within others");
    mpz_class value = atom();
    if (take('^')) value = raised(value, power());
    --depth_;
    return value;
  }

  mpz_class raised(const mpz_class& base, const mpz_class& exponent) {
    if (exponent < 0) throw std::invalid_argument("the number has a negative exponent");
    if (exponent > kMostExpressionBits) throw std::invalid_argument("the number is too large");
    long whole_bits = 0;
    const double fraction = std::abs(mpz_get_d_2exp(&whole_bits, base.get_mpz_t()));
    const double bits = base == 0 ? 0 : exponent.get_d() * (static_cast<double>(whole_bits) + std::log2(fraction));
    afford(bits, base == 2 ? 0 : bits);
    mpz_class value;
    mpz_pow_ui(value.get_mpz_t(), base.get_mpz_t(), exponent.get_ui());
    return value;
  }

  mpz_class atom() {
    if (take('M') || take('m')) return raised(2, digits()) - 1;
    if (!take('(')) return digits();
    mpz_class value = sum();
    if (!take(')')) refuse_here("a closing bracket");
    return value;
  }

  mpz_class digits() {
    const std::size_t end = std::min(text_.find_first_not_of("0123456789", place_), text_.size());
    if (end == place_) refuse_here("a digit");
    const double bits = static_cast<double>(end - place_) * std::log2(10);
    afford(bits, bits);
    mpz_class value(std::string(text_.substr(place_, end - place_)), 10);
    place_ = end;
    return value;
  }

  std::string_view text_;
  std::size_t place_ = 0;
  int depth_ = 0;
  double work_ = 0;
};

}  // namespace

mpz_class evaluate(std::string_view text) { return Parser(text).whole(); }

}  // namespace lehmer
