// Bounds are chosen from a ladder of round numbers, by climbing: the saving has one broad top.
#include "math/pm1_bounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>
#include <vector>

#include "math/pm1_stage_two.hpp"

namespace lehmer::pm1 {
namespace {

/// In squarings, on an H100 at 7680K words: a bit of stage 1 with its checks, and a product of stage 2. The
/// second is about what a prime takes in docs/p-1.md, over the 0.55 products that choose_shape() reckons for it.
constexpr double kCostOfBit = 1.02;
constexpr double kCostOfProduct = 1.55;

/// B2 = 20 B1, in indices of the round numbers.
constexpr int kDefaultGap = 13;
/// Prime95's minimum B1 in a work line.
constexpr std::uint64_t kMinDefaultB1 = 50'000;
constexpr Exponent kExponentPerB1 = 200;

constexpr int kRhoStepsPerUnit = 128;
constexpr int kLastRho = 16;  ///< It is 1e-21 there.

/// u rho(u) is the integral of rho from u - 1 to u. In this form, errors stay small beside the value.
std::vector<double> tabulate_rho() {
  std::vector<double> rho(kLastRho * kRhoStepsPerUnit + 1, 1.0);
  for (std::size_t i = kRhoStepsPerUnit + 1; i < rho.size(); ++i) {
    double sum = rho[i - kRhoStepsPerUnit] / 2;
    for (std::size_t k = i - kRhoStepsPerUnit + 1; k < i; ++k) sum += rho[k];
    rho[i] = sum / (static_cast<double>(i) - 0.5);
  }
  return rho;
}

/// That a number of so many bits is within the bounds.
double chance_within(double bits, Bounds bounds) {
  constexpr int kSlices = 8;
  const double low = std::log2(static_cast<double>(bounds.b1));
  const double slice = (std::min(bits, std::log2(static_cast<double>(bounds.b2))) - low) / kSlices;
  double chance = dickman_rho(bits / low);
  for (int i = 0; i < kSlices && slice > 0; ++i) {
    const double largest = low + (i + 0.5) * slice;  // The bits of its largest prime.
    chance += dickman_rho((bits - largest) / low) * slice / largest;
  }
  return std::min(chance, 1.0);
}

double cost_of_stage_one(std::uint64_t b1) { return kCostOfBit * std::numbers::log2e * static_cast<double>(b1); }

double cost_of_stage_two(Bounds bounds, std::uint64_t most_babies) {
  if (bounds.b2 == bounds.b1) return 0;
  if (most_babies == 0) return HUGE_VAL;
  return kCostOfProduct * choose_shape({bounds.b1, bounds.b2}, most_babies, kStageTwoCosts).cost;
}

/// 100, 120, 150, ..., 800, 1000, 1200 and so on.
std::uint64_t rung(int index) {
  constexpr std::array<std::uint64_t, 10> kDecade{100, 120, 150, 200, 250, 300, 400, 500, 600, 800};
  std::uint64_t value = kDecade.at(index % kDecade.size());
  for (std::size_t i = 0; i < index / kDecade.size(); ++i) value *= 10;
  return value;
}

/// The first that is at least n.
int rung_from(std::uint64_t n) {
  int index = 0;
  while (rung(index) < n) ++index;
  return index;
}

/// `gap` is the rungs from B1 to B2 to start from. With none, there is no stage 2.
Bounds climb(const Pm1Order& order, std::uint64_t most_babies, int gap) {
  using Place = std::pair<int, int>;
  std::map<Place, double> savings;
  const auto bounds_at = [&](Place at) { return Bounds{rung(at.first), rung(gap == 0 ? at.first : at.second)}; };
  const auto saving_at = [&](Place at) {
    if (at.first < 0 || at.second < at.first || rung(at.first) > kLargestB1 || rung(at.second) > kLargestB2) {
      return -HUGE_VAL;
    }
    if (!savings.contains(at)) savings[at] = expected_saving(order, bounds_at(at), most_babies);
    return savings[at];
  };
  Place best{rung_from(order.p / kExponentPerB1), rung_from(order.p / kExponentPerB1) + gap};
  for (Place from{-1, -1}; from != best;) {
    from = best;
    for (const int up1 : {-1, 0, 1}) {
      for (const int up2 : {-1, 0, 1}) {
        if (const Place next{from.first + up1, from.second + up2}; saving_at(next) > saving_at(best)) best = next;
      }
    }
  }
  return bounds_at(best);
}

}  // namespace

void require_bounds(const Pm1Order& order) {
  if (order.b1 && (*order.b1 < kSmallestB1 || *order.b1 > kLargestB1)) {
    throw std::invalid_argument(fmt::format("B1 must be from {} to {}, not {}", kSmallestB1, kLargestB1, *order.b1));
  }
  const std::uint64_t b2 = order.b2.value_or(0);
  if (b2 > kLargestB2) throw std::invalid_argument(fmt::format("B2 must be at most {}, not {}", kLargestB2, b2));
  if (const std::uint64_t b1 = order.b1.value_or(kSmallestB1); b2 > 0 && b2 < b1) {
    throw std::invalid_argument(fmt::format("B2 = {} is below B1 = {}: make them equal for no stage 2", b2, b1));
  }
}

double dickman_rho(double u) {
  static const std::vector<double> rho = tabulate_rho();
  if (u <= 1) return 1;
  if (u >= kLastRho) return 0;
  const double place = u * kRhoStepsPerUnit;
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(rho[below], rho[below + 1], place - static_cast<double>(below));
}

double factored_bits(const Pm1Order& order) {
  // 76 bits at 100 million, and three more for each doubling.
  const double usual = std::round(76 + 3 * std::log2(order.p / 1e8));
  return std::max(order.factored_bits.value_or(usual), std::floor(std::log2(2.0 * order.p)));
}

double chance_of_factor(const Pm1Order& order, Bounds bounds) {
  constexpr int kLevels = 160;  // Beyond these, no bound gives a chance worth counting.
  const double first = factored_bits(order);
  double factors = 0;
  for (int level = 0; level < kLevels && first + level < order.p / 2.0; ++level) {
    const double bits = first + level + 0.5;
    factors += chance_within(bits - std::log2(2.0 * order.p), bounds) / bits;
  }
  return -std::expm1(-factors);
}

double cost_of(Bounds bounds, std::uint64_t most_babies) {
  return cost_of_stage_one(bounds.b1) + cost_of_stage_two(bounds, most_babies);
}

double expected_saving(const Pm1Order& order, Bounds bounds, std::uint64_t most_babies) {
  const double goes_on = 1 - chance_of_factor(order, {bounds.b1, bounds.b1});
  return chance_of_factor(order, bounds) * order.tests_saved * order.p - cost_of_stage_one(bounds.b1) -
         goes_on * cost_of_stage_two(bounds, most_babies);
}

bool is_profitable(const Pm1Order& order) {
  // Stage 1 alone decides most orders, with no plan for stage 2.
  const std::uint64_t b1 = rung(rung_from(order.p / kExponentPerB1 / 10));
  return expected_saving(order, {b1, b1}, 0) > 0 ||
         expected_saving(order, climb(order, kUsualBabies, kDefaultGap), kUsualBabies) > 0;
}

Bounds choose_bounds(const Pm1Order& order, std::uint64_t most_babies) {
  const auto is_lighter = [&](Bounds bounds) {
    return cost_of_stage_two(bounds, most_babies) <= cost_of_stage_one(bounds.b1);
  };
  if (order.b1 && order.b2) return {*order.b1, std::max(*order.b1, *order.b2)};
  if (order.b1) {
    Bounds bounds{*order.b1, *order.b1};
    for (int index = rung_from(bounds.b1); is_lighter({bounds.b1, rung(index)}); ++index) bounds.b2 = rung(index);
    return bounds;
  }
  if (order.b2.value_or(0) > 0) {
    Bounds bounds{std::min(*order.b2, kLargestB1), *order.b2};
    for (int index = rung_from(bounds.b1) - 1; index >= 0 && is_lighter({rung(index), bounds.b2}); --index) {
      bounds.b1 = rung(index);
    }
    return bounds;
  }
  const int gap = order.b2 || most_babies == 0 ? 0 : kDefaultGap;
  const Bounds best = climb(order, most_babies, gap);
  if (expected_saving(order, best, most_babies) > 0) return best;
  const int index = rung_from(std::max<std::uint64_t>(order.p / kExponentPerB1, kMinDefaultB1));
  return {rung(index), rung(index + gap)};
}

}  // namespace lehmer::pm1
