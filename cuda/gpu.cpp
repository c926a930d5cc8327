// The lengths that each engine offers, and the checks before one is made.
#include "gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/words.hpp"
#include "cufft/cufft_transform.hpp"
#include "engine/length.hpp"
#include "fused/fused_transform.hpp"
#include "fused/ladder.hpp"
#include "limits/limits.hpp"

namespace lehmer::gpu {
namespace {

constexpr std::string_view kCufftVariant = "z2z";

bool cufft_takes(std::uint32_t length) { return length > 0 && length % 4 == 0 && length <= kMaxLength; }

/// Steps of at most 1/8. Which of them are slow on a card is found by timing them.
std::vector<std::uint32_t> cufft_lengths() {
  std::vector<std::uint32_t> found{8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112};
  for (std::uint32_t unit = 4; 32 * unit < kMaxLength; unit *= 2) {
    for (const std::uint32_t units : {32, 35, 36, 40, 42, 44, 45, 48, 49, 50, 52, 54, 56, 60, 63}) {
      found.push_back(units * unit);
    }
  }
  found.push_back(kMaxLength);
  return found;
}

void check_that_it_holds(Method method, Exponent p, std::uint32_t length, bool allows_overfull) {
  if (p / length < kMinBitsPerWord) {
    throw std::invalid_argument(fmt::format("a length of {} is too long for M{}: a word needs at least {} bits",
                                            length_text(length), p, kMinBitsPerWord));
  }
  if (!allows_overfull && p > length * (safe_bits_per_word(method, length) + kHopelessExcessBits)) {
    throw std::invalid_argument(fmt::format("a length of {} cannot hold M{}: it is safe up to the exponent {}",
                                            length_text(length), p, largest_safe_exponent(method, length)));
  }
}

std::unique_ptr<Engine> create_engine(const Card& card, Method method, Exponent p, std::uint32_t length,
                                      const std::string& variant, bool allows_overfull) {
  if (method == Method::kCufft) {
    if (!cufft_takes(length) || (!variant.empty() && variant != kCufftVariant)) {
      throw std::invalid_argument(fmt::format("the cufft engine takes multiples of 4 words up to {}, not {} {}",
                                              length_text(kMaxLength), length_text(length), variant));
    }
    check_that_it_holds(method, p, length, allows_overfull);
    return cufft::make_engine(card, p, length);
  }
  for (const fused::Plan& plan : fused::best_plans(card, length)) {
    if (!variant.empty() && variant != plan.name()) continue;
    check_that_it_holds(method, p, length, allows_overfull);
    return fused::make_engine(card, plan, p);
  }
  throw std::invalid_argument(fmt::format("the fused engine has no length of {}{}{}", length_text(length),
                                          variant.empty() ? "" : " as ", variant));
}

}  // namespace

std::vector<std::uint32_t> lengths(const Card& card, Method method) {
  return method == Method::kCufft ? cufft_lengths() : fused::ladder(card);
}

Exponent largest_safe_exponent(Method method, std::uint32_t length) {
  return static_cast<Exponent>(std::min<double>(length * safe_bits_per_word(method, length), kMaxExponent));
}

std::vector<std::uint32_t> safe_lengths(const Card& card, Method method, Exponent p) {
  std::vector<std::uint32_t> found = lengths(card, method);
  std::erase_if(found, [&](std::uint32_t length) {
    return p / length < kMinBitsPerWord || p > largest_safe_exponent(method, length);
  });
  return found;
}

std::vector<std::string> variants(const Card& card, Method method, std::uint32_t length) {
  std::vector<std::string> names;
  if (method == Method::kCufft) {
    if (cufft_takes(length)) names.emplace_back(kCufftVariant);
    return names;
  }
  for (const fused::Plan& plan : fused::best_plans(card, length)) names.push_back(plan.name());
  return names;
}

std::unique_ptr<Engine> make_engine(const Card& card, Method method, Exponent p, std::uint32_t length,
                                    const std::string& variant) {
  return create_engine(card, method, p, length, variant, /*allows_overfull=*/false);
}

std::unique_ptr<Engine> make_overfull_engine(const Card& card, Method method, Exponent p, std::uint32_t length,
                                             const std::string& variant) {
  return create_engine(card, method, p, length, variant, /*allows_overfull=*/true);
}

}  // namespace lehmer::gpu
