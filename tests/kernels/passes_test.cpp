// Every compiled pass, thread by thread on the emulated card, against GMP.
#include <algorithm>

#include "emulator/machine.hpp"
#include "engine/cpu_engine.hpp"
#include "fused/fused_transform.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

using gpu::fused::Pass;
using gpu::fused::Plan;
using gpu::fused::Role;

/// A Lucas-Lehmer step, a product and an unverified squaring on a random value.
mpz_class exercise(Engine& engine) {
  gmp_randclass random(gmp_randinit_default);
  random.seed(seed());
  const auto x = engine.new_residue();
  const auto kept = engine.new_spectrum();
  engine.load(*x, random.get_z_bits(engine.exponent()));
  engine.prepare(*kept, *x);
  engine.square_lucas(*x, 1, seed() % engine.exponent());
  engine.multiply(*x, *kept);
  engine.square_unverified(*x, 1);
  auto value = engine.read(*x);
  const Health health = engine.sync();
  CHECK(!health.invalid);
  CHECK(!health.checksum_mismatch);
  CHECK(health.max_roundoff < 0.4);
  return value.get();
}

void check(const gpu::Card& card, const Plan& plan) {
  const Exponent p = (gpu::largest_safe_exponent(gpu::Method::kFused, plan.length()) - seed() % plan.length()) | 1;
  CAPTURE(plan.name(), p, card.multiprocessors, seed());
  emulator::seed_machine(seed());
  CHECK(exercise(*gpu::fused::make_engine(card, plan, p)) == exercise(*make_cpu_engine(p)));
}

Pass smallest(Role role, int batch) {
  std::vector<Pass> passes;
  std::ranges::copy_if(gpu::fused::kPasses, std::back_inserter(passes),
                       [&](const Pass& pass) { return pass.role == role && pass.shape.batch == batch; });
  return std::ranges::min(passes, {}, [](const Pass& pass) { return pass.shape.points(); });
}

TEST_CASE("every pass agrees with GMP") {
  const gpu::Card card = gpu::cards().front();
  emulator::set_resident_blocks(card.multiprocessors);
  for (const Pass& pass : gpu::fused::kPasses) {
    if (pass.role == Role::kColumn) {
      check(card, {pass, smallest(Role::kRow, 2)});
    } else if (pass.role == Role::kRow) {
      check(card, {smallest(Role::kColumn, 4), pass});
      if (pass.shape.outer == 8 || pass.shape.outer == 18) check(card, {smallest(Role::kColumn, 2), pass});
    } else {
      check(card, {smallest(Role::kColumn, pass.shape.outer <= 3 ? 2 : 4), smallest(Role::kRow, 2), pass.shape.outer});
    }
  }
}

TEST_CASE("carries cross between blocks on any grid, even if no two blocks run together") {
  gpu::Card card = gpu::cards().front();
  const auto first_of = [](gpu::fused::Form form) {
    return *std::ranges::find_if(gpu::fused::kPasses,
                                 [&](const Pass& pass) { return pass.role == Role::kColumn && pass.form == form; });
  };
  // The first ring has four buffers.
  const Pass ring_of_three{Role::kColumn, {16, 16, 2}, gpu::fused::Form::kRing};
  for (const Pass& column : {smallest(Role::kColumn, 4), first_of(gpu::fused::Form::kRing), ring_of_three,
                             first_of(gpu::fused::Form::kRelay)}) {
    for (const int multiprocessors : {1, 7, 19, 40, 1000}) {
      for (const int resident : {1, 4}) {
        card.multiprocessors = multiprocessors;
        emulator::set_resident_blocks(resident);
        check(card, {column, smallest(Role::kRow, 2)});
      }
    }
  }
}

}  // namespace
}  // namespace lehmer::test
