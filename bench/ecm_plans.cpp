// Checks and times ECM's stage 1 in each shape that holds a number, the planner's choice first.
//
//   ecm_plans MILLISECONDS CURVES NUMBER...
//
// A NUMBER is M and an exponent, or the bits of a random odd number. The rate is that of curves with B1 = 20000.
#include <fmt/format.h>

#include <span>
#include <string>

#include "ecm/curves.hpp"
#include "engine/mersenne.hpp"
#include "main.hpp"
#include "math/ecm_curve.hpp"
#include "timing.hpp"

namespace lehmer::bench {
namespace {

constexpr double kStepsPerCurve = 28820;
constexpr std::uint32_t kFirstSigma = 4000000000;
/// Plans that are guessed to be so much slower than the best are left out.
constexpr double kHopeless = 1.7;

mpz_class number_named(const std::string& name) {
  if (name.front() == 'M') return mersenne(static_cast<Exponent>(std::stoul(name.substr(1))));
  const unsigned long bits = std::stoul(name);
  return gmp_randclass(gmp_randinit_default).get_z_bits(bits) | mpz_class(1) << (bits - 1) | 1;
}

/// Whether the curves that it looked at were right.
bool time_plan(const gpu::Card& card, const mpz_class& n, const gpu::CurvePlan& plan, double milliseconds) {
  const auto sigma = [](std::size_t curve) { return kFirstSigma + static_cast<std::uint32_t>(curve); };
  const auto engine = gpu::make_curve_engine(card, n, plan);
  engine->load(kFirstSigma, plan.batch, [](std::size_t /*curve*/) { return ecm::first_rung(); });
  const auto climb = [&](std::uint64_t count) {
    std::vector<bool> bits(count);
    for (std::size_t i = 0; i < count; ++i) bits[i] = i * i % 7 < 2;
    engine->climb(bits);
    engine->sync();
  };
  climb(64);  // The first points are short.
  const double microseconds = microseconds_each(milliseconds, 16, climb);

  const Rungs rungs = engine->read();
  bool right = true;
  for (std::size_t curve = 0; curve < plan.batch; curve += 1 + plan.batch / 100) {
    right = right && ecm::is_rung(n, sigma(curve), rungs(curve));
  }
  const curve::Shape& shape = plan.shape;
  fmt::print("  {} {:3} x {:2} x {} bits, {:2} a block, {:5} at once: {:8.2f} us a step, {:8.1f} curves/s{}\n",
             shape.mersenne ? "Mersenne" : "general ", shape.tiles, shape.limbs, shape.limb_bits, plan.curves_per_block,
             plan.batch, microseconds, 1e6 * static_cast<double>(plan.batch) / microseconds / kStepsPerCurve,
             right ? "" : " WRONG");
  return right;
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw std::invalid_argument("usage: ecm_plans MILLISECONDS CURVES NUMBER...");
  const gpu::Card card = gpu::cards().front();
  bool right = true;
  for (const std::string& name : std::span(arguments).subspan(2)) {
    fmt::print("{}\n", name);
    const mpz_class n = number_named(name);
    const std::vector<gpu::CurvePlan> plans = gpu::curve_plans(card, n, std::stoull(arguments[1]));
    for (const gpu::CurvePlan& plan : plans) {
      if (plan.cost < kHopeless * plans.front().cost)
        right = time_plan(card, n, plan, std::stod(arguments[0])) && right;
    }
  }
  return right;
}

}  // namespace lehmer::bench
