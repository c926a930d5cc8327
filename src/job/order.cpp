// Names for jobs. Files that users have stored go by them, so none may change.
#include "job/order.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/checksum.hpp"

namespace lehmer {
namespace {

/// Stands for a text that is too long for a name.
std::string digest(const std::string& text) { return text.empty() ? "" : fmt::format("-{:08x}", checksum(text)); }

std::string digest(Factors factors) {
  std::ranges::sort(factors);
  return digest(fmt::format("{}", fmt::join(in_decimal(factors), ",")));
}

std::string given(const char* letter, const std::optional<std::uint64_t>& number) {
  return number ? fmt::format("-{}{}", letter, *number) : "";
}

std::string name_of(const LucasOrder& order) { return fmt::format("ll-{}", order.p); }

std::string name_of(const PrpOrder& order) {
  const bool usual = order.type == usual_type(order.known_factors);
  return fmt::format("prp-{}{}{}", order.p, usual ? "" : fmt::format("-type{}", static_cast<int>(order.type)),
                     digest(order.known_factors));
}

std::string name_of(const CertOrder& order) { return fmt::format("cert-{}-{}", order.p, order.squarings); }

std::string name_of(const Pm1Order& order) {
  return fmt::format("pm1-{}{}{}{}", order.p, given("", order.b1), given("to", order.b2), digest(order.known_factors));
}

std::string name_of(const TrialOrder& order) {
  return fmt::format("tf-{}-{}-{}", order.p, order.from_bits, order.to_bits);
}

std::string name_of(const EcmOrder& order) {
  return fmt::format("ecm-{}-{}{}{}{}{}{}{}", order.p, order.b1, given("to", order.b2), given("x", order.curves),
                     given("s", order.sigma), digest(order.number), digest(order.known_factors),
                     order.plus_one ? "-plus1" : "");
}

}  // namespace

Exponent exponent_of(const Order& order) {
  return std::visit([](const auto& kind) { return kind.p; }, order);
}

std::string job_name(const Order& order) {
  return std::visit([](const auto& kind) { return name_of(kind); }, order);
}

std::vector<std::string> in_decimal(const Factors& factors) {
  std::vector<std::string> texts(factors.size());
  std::ranges::transform(factors, texts.begin(), [](const mpz_class& factor) { return factor.get_str(); });
  return texts;
}

}  // namespace lehmer
