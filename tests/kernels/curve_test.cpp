// ECM's limb arithmetic, on the emulated card and on the host, against the ladder in plain integers.
#include <random>

#include "ecm/climb.hpp"
#include "ecm/curves.hpp"
#include "emulator/machine.hpp"
#include "engine/bits.hpp"
#include "engine/curve_layout.hpp"
#include "engine/fault.hpp"
#include "engine/mersenne.hpp"
#include "math/ecm_curve.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

using curve::Shape;

/// The largest sigmas make the largest products.
constexpr std::uint32_t kLastSigma = UINT32_MAX;
constexpr std::size_t kCurves = 5;
/// Two of the largest blocks, and part of a third.
constexpr std::size_t kManyCurves = 131;

Rung climbed(const mpz_class& n, std::uint32_t sigma, Rung rung, const std::vector<bool>& bits) {
  for (const bool bit : bits) {
    auto& [x, z] = bit ? rung.high : rung.low;
    auto& [other_x, other_z] = bit ? rung.low : rung.high;
    const mpz_class along = (x * other_x - z * other_z) % n;
    const mpz_class across = (x * other_z - z * other_x) % n;
    other_x = along * along % n;
    other_z = 2 * across * across % n;
    const mpz_class squares = (x * x - z * z) % n;
    const mpz_class mixed = 4 * x * z % n;
    z = mixed * (((x - z) * (x - z) << 32) + sigma * mixed) % n;
    x = (squares * squares << 32) % n;
  }
  return rung;
}

/// Each limb but a tile's last is as far from zero as it may be.
mpz_class fullest(const Shape& shape) {
  mpz_class x;
  for (int tile = 0; tile < shape.tiles; ++tile) {
    const int start = (shape.bits * tile + shape.tiles - 1) / shape.tiles;
    for (int k = 1; k < shape.limbs; ++k)
      x += ((mpz_class(1) << (shape.limb_bits - 1)) - 1) << (start + (k - 1) * shape.limb_bits);
  }
  return x;
}

void check_engine(CurveEngine& engine, const mpz_class& n, const Shape& shape, std::size_t steps,
                  std::size_t curves = kCurves) {
  gmp_randclass random(gmp_randinit_default);
  random.seed(seed());
  const auto any = [&]() -> mpz_class { return random.get_z_range(n); };
  const mpz_class full = fullest(shape) & ((mpz_class(1) << (bit_length(n) - 1)) - 1);
  const std::array<Rung, kCurves> start{{{{1, 0}, {2, 1}},
                                         {{full, 0}, {full, 0}},
                                         {{0, full}, {full, 0}},
                                         {{n - 1, 1}, {0, n - 1}},
                                         {{any(), any()}, {any(), any()}}}};
  std::vector<bool> bits(steps);
  for (auto bit : bits) bit = random.get_z_bits(1) == 1;

  const auto first_sigma = static_cast<std::uint32_t>(kLastSigma - (curves - 1));
  engine.load(first_sigma, curves, [&](std::size_t curve) { return start.at(curve % kCurves); });
  engine.climb(bits);
  const Rungs rungs = engine.read();
  for (std::uint32_t curve = 0; curve < curves; ++curve) {
    CAPTURE(curve);
    const Rung right = climbed(n, first_sigma + curve, start.at(curve % kCurves), bits);
    const Rung got = rungs(curve);
    for (const auto point : {&Rung::low, &Rung::high}) {
      const CurvePoint& ours = got.*point;
      const CurvePoint& theirs = right.*point;
      CHECK(mpz_class((ours.x * theirs.z - ours.z * theirs.x) % n) == 0);
      CHECK(mpz_class(gcd(gcd(ours.x, ours.z), n)) == mpz_class(gcd(gcd(theirs.x, theirs.z), n)));
    }
  }
}

void check_every_plan(const mpz_class& n, std::size_t steps) {
  emulator::seed_machine(seed());
  const gpu::Card card = gpu::cards().front();
  const std::vector<gpu::CurvePlan> plans = gpu::curve_plans(card, n, kCurves);
  REQUIRE_FALSE(plans.empty());
  for (gpu::CurvePlan plan : plans) {
    const Shape& shape = plan.shape;
    CAPTURE(n, shape.mersenne, shape.tiles, shape.limbs, shape.limb_bits);
    plan.curves_per_block = std::min(plan.curves_per_block, 2);
    check_engine(*gpu::make_curve_engine(card, n, plan), n, shape, steps);
  }
  CAPTURE(n);
  check_engine(*make_cpu_curve_engine(n), n, plans.front().shape, steps);
}

TEST_CASE("every ECM kernel climbs right on Mersenne numbers and their divisors") {
  std::mt19937 random(seed());
  for (const Exponent p : {127U, 997U, 1277U, 2267U}) check_every_plan(mersenne(p), 12);
  check_every_plan(mersenne(499) / 20959, 12);
  for (int i = 0; i < 8; ++i) check_every_plan(mersenne(2 + random() % 3000), 6);
}

TEST_CASE("every ECM kernel climbs right on general numbers") {
  gmp_randclass random(gmp_randinit_default);
  random.seed(seed());
  for (const unsigned bits : {4U, 64U, 500U, 1000U, 4096U}) {
    check_every_plan(random.get_z_bits(bits) | mpz_class(1) << (bits - 1) | 1, 8);
  }
}

TEST_CASE("an ECM block with two warps to a member climbs right") {
  emulator::seed_machine(seed());
  const mpz_class n = GENERATE(mersenne(1277), mpz_class(mersenne(1200) - 1234));
  const Shape shape = curve::shapes_for(n, std::array{16}).back();
  REQUIRE(shape.tiles == 3);
  const gpu::CurvePlan plan{shape, 64, kManyCurves};
  check_engine(*gpu::make_curve_engine(gpu::cards().front(), n, plan), n, shape, 3, kManyCurves);
}

TEST_CASE("a fault at any site of the ECM kernels fails a checksum or the ladder invariant") {
  using enum FaultSite;
  emulator::seed_machine(seed());
  std::mt19937 random(seed());
  const FaultSite site = GENERATE(kInputWord, kOutputWord, kParameters, kTable, kImportedResidue, kExportedResidue,
                                  kSkippedLaunch, kRepeatedLaunch);
  const mpz_class n = GENERATE(mersenne(293), mpz_class(mersenne(127) * mersenne(107)));
  const gpu::CurvePlan plan{curve::shapes_for(n, std::array{6}).back(), 2, kCurves};
  constexpr std::uint32_t kFirstSigma = 1000;
  for (int trial_index = 0; trial_index < 8; ++trial_index) {
    const auto engine = gpu::make_curve_engine(gpu::cards().front(), n, plan);
    bool is_injected = false;
    const FaultInjection injection{site, random(), [&] { is_injected = true; }};
    CAPTURE(get_site_name(site), plan.shape.mersenne, injection.seed);
    engine->inject_fault(injection);
    bool is_detected = false;
    try {
      engine->load(kFirstSigma, kCurves, [](std::size_t /*curve*/) { return ecm::first_rung(); });
      engine->climb({true, random() % 2 == 0, random() % 2 == 0});
      engine->climb({random() % 2 == 0, random() % 2 == 0});
      const Rungs rungs = engine->read();
      for (std::uint32_t curve = 0; curve < kCurves; ++curve) ecm::require_rung(n, kFirstSigma + curve, rungs(curve));
    } catch (const Fault&) {
      is_detected = true;
    }
    CHECK(is_injected == (site != kTable || !plan.shape.mersenne));
    CHECK(is_detected == is_injected);
  }
}

TEST_CASE("no column overflows in the fullest number that a shape takes") {
  const int limbs = GENERATE(from_range(gpu::kTileSizes));
  const bool folds = GENERATE(false, true);
  const auto number = [&](Exponent bits) {
    return mpz_class(mersenne(bits) - (folds ? 0 : 2) * ((mpz_class(1) << bits / 3) + 1));
  };
  const gpu::Card card = gpu::cards().front();
  Shape last;
  for (Exponent bits = 64; bits < 2600; ++bits) {
    const Shape shape = curve::shapes_for(number(bits), std::array{limbs}).back();
    if (shape.tiles > last.tiles && last.limbs != 0) {
      CAPTURE(bits, last.mersenne, last.tiles, limbs, last.limb_bits);
      check_engine(*gpu::make_curve_engine(card, number(bits - 1), {last, 1, kCurves}), number(bits - 1), last, 3);
    }
    last = shape;
  }
}

TEST_CASE("the widest numbers have a plan on a card with 64 KiB, and climb right") {
  gpu::Card card = gpu::cards().front();
  card.shared_bytes_per_block = 64 << 10;
  for (const mpz_class& n : {mersenne(kWidestMersenne), mpz_class(mersenne(kWidestNumberBits) - 1234)}) {
    const std::vector<gpu::CurvePlan> plans = gpu::curve_plans(card, n, kCurves);
    REQUIRE_FALSE(plans.empty());
    check_engine(*gpu::make_curve_engine(card, n, plans.front()), n, plans.front().shape, 2);
  }
}

}  // namespace
}  // namespace lehmer::test
