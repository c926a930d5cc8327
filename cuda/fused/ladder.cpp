#include "fused/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

#include "engine/length.hpp"

namespace lehmer::gpu::fused {
namespace {

struct Rung {
  std::uint32_t length_in_k;
  std::string_view plans[2];  ///< The fastest, and any that comes close.
};

/// From bench/plans on an H100: the lengths that beat every longer one, and the best between those far apart.
constexpr Rung kMeasured[] = {
#include "fused/ladder.inc"
};

constexpr std::size_t kPlansPerLength = 6;

/// The place of a plan among those measured for its length; past the end if it is not one.
std::size_t rank_of(const Plan& plan) {
  const auto* rung =
      std::ranges::find(kMeasured, plan.length(), [](const Rung& each) { return each.length_in_k * kWordsPerK; });
  if (rung == std::end(kMeasured)) return std::size(Rung{}.plans);
  return static_cast<std::size_t>(std::ranges::find(rung->plans, plan.name()) - std::begin(rung->plans));
}

bool was_measured(const Plan& plan) { return rank_of(plan) < std::size(Rung{}.plans); }

/// A rough relative time for a word, which only orders the plans that nobody has measured.
double cost_of(const Pass& pass, int tiles, const Card& card) {
  const Shape shape = pass.shape;
  double cost = pass.form == Form::kDirect ? 1.3 : 1;
  if (shape.side < 16) cost *= 1.3;
  if (shape.outer % 11 == 0 || shape.outer % 13 == 0) cost *= 1.05;
  cost *= std::pow(1.0 * shape.threads() / shape.inner_threads(), 0.3);
  // Too few tiles leave multiprocessors idle.
  return cost * std::max(1.0, 1.0 * card.multiprocessors / tiles);
}

double cost_of(const Plan& plan, const Card& card) {
  const double narrow_runs = plan.column.shape.batch == 2 ? 1.15 : 1;
  return cost_of(plan.column, plan.column_tiles(), card) +
         narrow_runs * (cost_of(plan.row, plan.row_tiles(), card) + (plan.parts > 1 ? 2 : 0));
}

/// The most by which the next length may exceed this one. Steps are finest where GIMPS works.
double step_from(std::uint32_t length) {
  if (length >= 3840 * kWordsPerK && length < 10240 * kWordsPerK) return 1.07;
  return length >= 1024 * kWordsPerK ? 1.13 : 1.25;
}

std::vector<std::uint32_t> build_ladder(const Card& card) {
  const std::vector<Plan> plans = plans_for(card);
  std::vector<std::uint32_t> lengths;
  for (auto plan = plans.begin(); plan != plans.end();) {
    const std::uint32_t length = plan->length();
    lengths.push_back(length);
    const auto longer = std::ranges::upper_bound(plans, length, {}, &Plan::length);
    const auto too_long = std::ranges::upper_bound(plans, length * step_from(length), {}, &Plan::length);
    plan = std::find_if(longer, too_long, was_measured);
    if (plan != too_long || longer == too_long) continue;
    // Of equally good plans, the longest: hence the root.
    plan = std::ranges::min_element(longer, too_long, {},
                                    [&](const Plan& each) { return cost_of(each, card) / std::sqrt(each.length()); });
  }
  return lengths;
}

}  // namespace

std::vector<std::uint32_t> ladder(const Card& card) {
  static std::mutex mutex;
  static std::map<std::tuple<int, int, std::uint64_t>, std::vector<std::uint32_t>> ladders;
  const std::scoped_lock lock(mutex);
  auto& lengths = ladders[{card.compute_capability, card.multiprocessors, card.shared_bytes_per_block}];
  if (lengths.empty()) lengths = build_ladder(card);
  return lengths;
}

std::vector<Plan> best_plans(const Card& card, std::uint32_t length) {
  std::vector<Plan> plans = plans_for(card, length);
  std::ranges::stable_sort(plans, {}, [&](const Plan& plan) { return std::pair(rank_of(plan), cost_of(plan, card)); });
  plans.resize(std::min(plans.size(), kPlansPerLength));
  return plans;
}

}  // namespace lehmer::gpu::fused
