// Only the form of a word is judged here. Whether an order makes sense is for its kind to say.
#include "cli/verbs.hpp"

#include <fmt/core.h>

#include <array>
#include <iostream>
#include <stdexcept>

#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Words = std::vector<std::string>;

constexpr int kLargestPowerOfTen = 19;
constexpr std::size_t kLongestInput = 1 << 24;

Exponent exponent(const Words& words, Exponent most = kMaxExponent) {
  return parse_number<Exponent>("the exponent", words.front(), 2, most);
}

Order lucas(const Words& words, const JobFlags& flags) { return LucasOrder{exponent(words), flags.shift}; }

Order prp(const Words& words, const JobFlags& flags) {
  return PrpOrder{exponent(words), flags.residue_type.value_or(usual_type(flags.known_factors)), flags.known_factors};
}

Order pm1(const Words& words, const JobFlags& flags) {
  return Pm1Order{exponent(words), flags.b1, flags.b2, flags.factored_bits, 1, flags.known_factors};
}

Order trial(const Words& words, const JobFlags& /*flags*/) {
  return TrialOrder{exponent(words, UINT32_MAX), parse_number("FROM", words[1], 0, kLargestBitLevel),
                    parse_number("TO", words[2], 0, kLargestBitLevel)};
}

Order ecm(const Words& words, const JobFlags& flags) {
  if (!flags.b1) throw std::invalid_argument("give a bound for stage 1, as in 'lehmer ecm 2^499-1 --b1 50000'");
  return EcmOrder{0, words.front(), {}, *flags.b1, flags.b2, flags.curves, flags.sigma, flags.save_file};
}

}  // namespace

std::span<const Verb> verbs() {
  static const std::array<Verb, 6> all{{
      {"ll", "P", "the Lucas-Lehmer test, which P alone also runs", "an exponent", "1257787", lucas},
      {"prp", "P", "the probable-prime test, with a proof", "an exponent", "1257787", prp},
      {"verify", "FILE", "check the proof of a probable-prime test", "a proof", "proof/1257787-7.proof", nullptr},
      {"pm1", "P", "look for factors by the P-1 method", "an exponent", "1362763", pm1},
      {"tf", "P FROM TO", "try the factors of FROM to TO bits", "an exponent and two bit levels", "136279841 60 70",
       trial},
      {"ecm", "NUMBER", "look for factors with elliptic curves; - reads standard input", "a number",
       "2^499-1 --b1 50000", ecm},
  }};
  return all;
}

std::uint64_t parse_large_number(std::string_view what, std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  if (mark == std::string_view::npos) return parse_unsigned(what, text, 0, UINT64_MAX);
  std::string digits(text.substr(0, mark));
  std::size_t zeros =
      parse_unsigned(fmt::format("the power of ten in {}", what), text.substr(mark + 1), 0, kLargestPowerOfTen);
  if (const std::size_t point = digits.find('.'); point != std::string::npos && digits.size() - point - 1 <= zeros) {
    zeros -= digits.size() - point - 1;
    digits.erase(point, 1);
  }
  return parse_unsigned(what, digits.empty() ? std::string(text) : digits.append(zeros, '0'), 0, UINT64_MAX);
}

void read_standard_input(Command& command) {
  auto* const job = std::get_if<OneJob>(&command.action);
  auto* const order = job != nullptr ? std::get_if<EcmOrder>(&job->order) : nullptr;
  if (order == nullptr || order->number != "-") return;
  std::string text(kLongestInput + 1, '\0');
  text.resize(std::cin.read(text.data(), static_cast<std::streamsize>(text.size())).gcount());
  if (text.size() > kLongestInput) throw std::invalid_argument("standard input is too long for a number");
  order->number.clear();
  for (const TextLine& line : lines_of(text)) {
    if (line.text.empty() || line.text.starts_with('#')) continue;
    if (!order->number.empty()) throw std::invalid_argument("standard input must hold one number, on one line");
    order->number = line.text;
  }
}

}  // namespace lehmer
