// Chooses the shape and the batch for a number and a card, and drives the kernel. The model of a step's time is fitted
// to an H100, and `bench/ecm_plans.cpp` shows how well it chooses.
#include "ecm/curves.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "ecm/climb.hpp"
#include "engine/curve_layout.hpp"
#include "engine/curve_limb_engine.hpp"

namespace lehmer::gpu {
namespace {

/// A multiprocessor has this many schedulers, each of which starts a warp's wide product every so many cycles.
constexpr std::size_t kSchedulers = 4;
constexpr double kCyclesPerProduct = 4;
/// The time that a scheduler waits, as so many warps more.
constexpr double kIdleWarps = 1;
/// The share that counts of the turns lost when each block gives its odd warps to the same schedulers. Two blocks of
/// six warps take a fifth longer than one of twelve.
constexpr double kPiling = 0.75;
/// More warps than these on a multiprocessor make a batch larger and no faster.
constexpr std::size_t kEnoughWarps = 16;
/// Past so many limbs, each one more makes a step faster than its count of products says, by this share.
constexpr int kPlainLimbs = 16;
constexpr double kGainPerLimb = 0.01;
/// The curves of a block. Of two that promise the same, the earlier is taken.
constexpr std::array kBlockSizes{32, 16, 8, 4, 2, 1, 64};

std::size_t warps_of(const curve::Shape& shape, int curves_per_block) {
  return blocks_for(static_cast<std::size_t>(curves_per_block) * shape.tiles, simt::kWarp);
}

Kernel<ClimbParams> kernel_for(const curve::Shape& shape, int curves_per_block) {
  Kernel<ClimbParams> kernel = climb_kernel(shape);
  kernel.threads = static_cast<int>(warps_of(shape, curves_per_block)) * simt::kWarp;
  kernel.shared_bytes = shared_bytes_per_member(shape.limbs) * curves_per_block * shape.tiles;
  return kernel;
}

/// The time that a multiprocessor takes for these blocks, in turns of one warp on one scheduler. It lies halfway
/// between the mean scheduler's load and the busiest one's.
double turns_for(std::size_t blocks, std::size_t warps) {
  const auto busiest = static_cast<double>(blocks_for(blocks * warps, kSchedulers));
  const double mean = std::max(static_cast<double>(blocks * warps) / kSchedulers, 1.0);
  const double piled = warps > kSchedulers ? static_cast<double>(blocks * blocks_for(warps, kSchedulers)) : busiest;
  return (mean + busiest) / 2 + kPiling * (piled - busiest) + kIdleWarps;
}

/// Members that share a warp wait for each other's turns: most of all in Montgomery's method, and in many small blocks.
double parting(const curve::Shape& shape, int curves_per_block, std::size_t blocks) {
  if (curves_per_block >= simt::kWarp) return 1;
  const std::size_t warps = warps_of(shape, curves_per_block);
  const bool scattered = warps < kSchedulers && blocks * warps > kSchedulers;
  return (shape.mersenne ? 1.1 : 1.3) * (scattered ? 1.15 : 1);
}

std::optional<CurvePlan> plan_for(const Card& card, const curve::Shape& shape, int curves_per_block,
                                  std::uint64_t curves) {
  const Kernel<ClimbParams> kernel = kernel_for(shape, curves_per_block);
  if (kernel.threads > most_climbers(shape.limbs) || kernel.shared_bytes > card.shared_bytes_per_block) {
    return std::nullopt;
  }
  const std::size_t warps = warps_of(shape, curves_per_block);
  const std::size_t resident = std::min(static_cast<std::size_t>(admit(kernel)), kEnoughWarps / warps);
  if (resident == 0) return std::nullopt;

  const std::size_t row = static_cast<std::size_t>(card.multiprocessors) * curves_per_block;
  const std::size_t batch = std::min<std::uint64_t>(curves, resident * row);
  const double gain = std::max(shape.limbs - kPlainLimbs, 0) * kGainPerLimb;
  const double turn = (1 - gain) * curve::member_cost(shape) * kCyclesPerProduct;
  const auto cycles = [&](std::size_t count) {
    const std::size_t blocks = blocks_for(count, row);
    return count == 0 ? 0 : turns_for(blocks, warps) * turn * parting(shape, curves_per_block, blocks);
  };
  const std::uint64_t whole_batches = curves / batch;
  return CurvePlan{shape, curves_per_block, batch,
                   static_cast<double>(whole_batches) * cycles(batch) + cycles(curves % batch)};
}

class CardCurveEngine final : public curve::LimbEngine {
 public:
  CardCurveEngine(const mpz_class& n, const CurvePlan& plan)
      : LimbEngine({n, plan.shape}, static_cast<std::size_t>(plan.curves_per_block)),
        curves_per_block_(plan.curves_per_block),
        kernel_(kernel_for(plan.shape, plan.curves_per_block)),
        table_(queue_.upload<std::int32_t>(get_layout().table())) {}

  void sync() override { queue_.wait(); }

 private:
  void upload_table(std::span<const std::int32_t> words) override {
    queue_.copy(table_.data(), words.data(), words.size_bytes());
  }

  void upload_batch(std::span<const std::int32_t> words) override {
    if (!states_ || states_->size() < words.size()) {
      queue_.wait();
      states_.emplace(words.size());
    }
    queue_.copy(states(), words.data(), words.size_bytes());
  }

  void download_batch(std::span<std::int32_t> words) override {
    queue_.wait();  // A copy to unpinned memory would wait too, but not asleep.
    queue_.copy(words.data(), states(), words.size_bytes());
    queue_.wait();
  }

  void launch_steps(const curve::LadderSteps& steps, std::uint32_t first_sigma, std::size_t curve_count) override {
    admit(kernel_);  // Its allowance of shared memory is the last that anyone asked for.
    queue_.launch(kernel_, curve_count / static_cast<std::size_t>(curves_per_block_),
                  {get_layout().shape(), curves_per_block_, first_sigma, states(), table_.data(), steps});
  }

  [[nodiscard]] std::int32_t* states() const { return states_ ? states_->data() : nullptr; }

  int curves_per_block_;
  Kernel<ClimbParams> kernel_;
  Queue queue_;
  Buffer<std::int32_t> table_;
  std::optional<Buffer<std::int32_t>> states_;
};

}  // namespace

std::vector<CurvePlan> curve_plans(const Card& card, const mpz_class& n, std::uint64_t curves) {
  use_card(card.index);
  std::vector<CurvePlan> plans;
  for (const curve::Shape& shape : curve::shapes_for(n, kTileSizes)) {
    std::optional<CurvePlan> best;
    for (const int curves_per_block : kBlockSizes) {
      const std::optional<CurvePlan> plan = plan_for(card, shape, curves_per_block, curves);
      if (plan && (!best || plan->cost < best->cost)) best = plan;
    }
    if (best) plans.push_back(*best);
  }
  std::ranges::stable_sort(plans, {}, &CurvePlan::cost);
  return plans;
}

std::unique_ptr<CurveEngine> make_curve_engine(const Card& card, const mpz_class& n, const CurvePlan& plan) {
  use_card(card.index);
  return std::make_unique<CardCurveEngine>(n, plan);
}

}  // namespace lehmer::gpu
