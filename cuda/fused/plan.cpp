#include "fused/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/shared_kernels.hpp"

namespace lehmer::gpu::fused {
namespace {

std::vector<Pass> passes_for(const Card& card, Role role) {
  const bool has_copy_engine = simt::has_copy_engine(card.compute_capability) &&
                               simt::has_copy_engine(compiled_capability(card.compute_capability));
  std::vector<Pass> passes;
  std::ranges::copy_if(kPasses, std::back_inserter(passes), [&](const Pass& pass) {
    return pass.role == role && (pass.form == Form::kDirect || has_copy_engine) &&
           get_kernels(pass).plain.shared_bytes <= card.shared_bytes_per_block;
  });
  return passes;
}

}  // namespace

std::string Plan::name() const {
  const auto mark = [](const Pass& pass) { return pass.form == Form::kDirect ? "" : "c"; };
  return fmt::format("{}.{}.{}{}:{}{}.{}{}", column.shape.outer, column.shape.side, column.shape.batch, mark(column),
                     parts > 1 ? fmt::format("{}x", parts) : "", row.shape.outer, row.shape.side, mark(row));
}

std::vector<Plan> plans_for(const Card& card, std::optional<std::uint32_t> length) {
  std::vector<int> splits{1};
  for (const Pass& split : passes_for(card, Role::kSplit)) splits.push_back(split.shape.outer);
  const std::vector<Pass> rows = passes_for(card, Role::kRow);
  std::vector<Plan> plans;
  for (const Pass& column : passes_for(card, Role::kColumn)) {
    for (const Pass& row : rows) {
      for (const int parts : splits) {
        const Plan plan{column, row, parts};
        if (plan.length() <= kMaxLength && plan.length() == length.value_or(plan.length())) plans.push_back(plan);
      }
    }
  }
  std::ranges::stable_sort(plans, {}, &Plan::length);
  return plans;
}

}  // namespace lehmer::gpu::fused
