// The door to ECM's stage 1 on a card. Plain C++, like gpu.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/curve_engine.hpp"
#include "engine/curve_ladder.hpp"
#include "gpu.hpp"

namespace lehmer::gpu {

/// A way to run curves. Every plan gives the same points.
struct CurvePlan {
  curve::Shape shape;
  int curves_per_block = 0;
  std::size_t batch = 0;  ///< How many curves run at once.
  double cost = 0;        ///< A guess at the clock cycles that one step of the ladder takes, over all the batches.
};

/// For `curves` curves on the odd number n: the best plan of each shape, the likeliest to be fastest first. Many curves
/// get large tiles, which waste the least. Few get small ones, so that more threads share each curve. Empty if n is too
/// wide.
std::vector<CurvePlan> curve_plans(const Card& card, const mpz_class& n, std::uint64_t curves);

/// Throws DeviceError if the card fails or lacks the memory; so does every call of the engine.
std::unique_ptr<CurveEngine> make_curve_engine(const Card& card, const mpz_class& n, const CurvePlan& plan);

}  // namespace lehmer::gpu
