// The contract of engine.hpp, on all three engines.
#include <functional>
#include <future>

#include "program.hpp"

namespace lehmer::test {
namespace {

ENGINE_TEST(describes_itself, "an engine is what was asked for") {
  const auto engine = subject.make();
  CHECK(engine->exponent() == subject.p);
  CHECK(engine->name() == subject.name());
  CHECK(engine->length() == subject.length);
  CHECK(engine->room().spectrum_bytes >= subject.p / 8);
  CHECK(engine->room().spectra() > 0);
}

ENGINE_TEST(round_trips, "a new residue is 0, and a loaded one reads back") {
  Program program(subject);
  program.read(kX).load_random(kX).read(kX).read(kY);
  for (const mpz_class& value : program.ring.edge_values()) program.load(kX, value).read(kX);
  program.check();
}

ENGINE_TEST(squares_random_values, "each kind of squaring, on random values") {
  Program program(subject);
  Ring& ring = program.ring;
  program.load_random(kX).load_random(kY).square(kX, 1).read(kX);
  program.square_lucas(kX, 1, ring.random_below(ring.p)).read(kX);
  program.square_lucas_with_product(kX, kY, 1, ring.random_below(ring.p)).read(kX).read(kY);
  program.square_and_triple(kX, {true, false}).read(kX).check();
}

ENGINE_TEST(combines_random_values, "products, sums and copies of random values leave their operands alone") {
  Program program(subject);
  program.load_random(kX).load_random(kY).load_random(kZ).prepare(kS, kY).prepare(kT, kZ);
  program.multiply(kX, kS).read(kX).add(kY, kX).read(kY).subtract(kZ, kX).read(kZ);
  program.multiply_by_difference(kX, kS, kT).copy(kY, kX).add(kX, kZ).read(kX).read(kY).read(kZ);
  program.prepare_and_multiply(kS, kX, kT).read(kX).multiply(kZ, kS).read(kZ).check();
}

ENGINE_TEST(squares_edge_values, "squares of 0, 1, -1 and long runs of ones") {
  Program program(subject);
  for (const mpz_class& value : program.ring.edge_values()) {
    program.load(kX, value).copy(kY, kX).copy(kZ, kX);
    program.square(kX, 1).read(kX).square_lucas(kY, 1, 0).read(kY).square_and_triple(kZ, {true}).read(kZ);
  }
  program.check();
}

ENGINE_TEST(multiplies_edge_values, "products with 0, 1, -1 and long runs of ones") {
  Program program(subject);
  program.load_random(kZ).load(kY, 1).prepare(kT, kY);
  for (const mpz_class& value : program.ring.edge_values()) {
    program.load(kY, value).prepare(kS, kY);
    program.copy(kX, kZ).multiply(kX, kS).read(kX).copy(kX, kZ).multiply_by_difference(kX, kT, kS).read(kX);
  }
  program.check();
}

ENGINE_TEST(carries_far, "carries and borrows cross every word and wrap past the top") {
  Program program(subject);
  program.load(kY, 1).load(kZ, power_of_two(subject.p - 1));
  for (const mpz_class& value : program.ring.edge_values()) {
    program.load(kX, value).add(kX, kY).read(kX).subtract(kX, kY).subtract(kX, kY).read(kX).add(kX, kZ).read(kX);
  }
  program.load_random(kY).load(kX, 0).subtract(kX, kY).read(kX).add(kX, kY).read(kX).check();
}

ENGINE_TEST(allows_aliases, "an operand may be the result, or the other operand") {
  Program program(subject);
  program.load_random(kX).copy(kX, kX).read(kX);
  // Words that were not carried after each sum would outgrow any type here, and spoil the squaring.
  for (int i = 0; i < 70; ++i) program.add(kX, kX);
  program.square(kX, 1).add(kX, kX).read(kX).copy(kY, kX).subtract(kX, kX).read(kX);
  program.prepare(kS, kY).multiply_by_difference(kY, kS, kS).read(kY).check();
}

ENGINE_TEST(subtracts_at_any_shift, "the Lucas step subtracts at the right bit") {
  Program program(subject);
  const Exponent p = subject.p;
  // The second and third put the bit that is subtracted at the top, and past it.
  std::vector<Exponent> shifts = {0, p - 1, (p - 1) / 2, p / 2 + (p > 2 ? 1 : 0), program.ring.random_below(p)};
  if (p < 1500) {
    for (Exponent shift = 0; shift < p; ++shift) shifts.push_back(shift);
  }
  for (const Exponent shift : shifts) {
    program.load(kX, program.ring.mod(power_of_two(shift + 2))).square_lucas(kX, 2, shift).read(kX);
  }
  program.check();
}

ENGINE_TEST(repeats, "counts from 0 to several hundred") {
  Program program(subject);
  Ring& ring = program.ring;
  std::vector<std::uint64_t> counts = {0, 2, 333};
  if (!subject.is_large()) counts.insert(counts.end(), {1, 3, 31, 32, 33, 64, 100, 128, 257});
  program.load_random(kY).load_random(kZ);
  for (const std::uint64_t count : counts) {
    program.load_random(kX).square(kX, count).read(kX);
    program.square_lucas(kY, count, ring.random_below(ring.p)).read(kY);
    program.square_lucas_with_product(kY, kZ, count, ring.random_below(ring.p)).read(kY).read(kZ);
    program.square_and_triple(kX, ring.random_bits(count)).read(kX);
  }
  // Whatever an engine keeps from y's earlier loops must not send this product to z.
  program.square_lucas_with_product(kY, kX, 140, 0).read(kX).read(kZ);
  program.check_long();
}

/// Every operation on x, with y and the spectra for its other operands.
std::vector<std::function<void()>> operations(Program& program, Register x, Register y, std::uint32_t max_count) {
  const auto count = [&program, max_count] { return 1 + program.ring.random_below(max_count); };
  const auto shift = [&program] { return program.ring.random_below(program.ring.p); };
  return {
      [=, &program] { program.square(x, count()); },
      [=, &program] { program.square_lucas(x, count(), shift()); },
      [=, &program] { program.square_lucas_with_product(x, y, count(), shift()); },
      [=, &program] { program.square_lucas_with_product(y, x, count(), shift()); },
      [=, &program] { program.square_and_triple(x, program.ring.random_bits(count())); },
      [=, &program] { program.prepare(kS, x); },
      [=, &program] { program.multiply(x, kS); },
      [=, &program] { program.multiply_by_difference(x, kS, kT); },
      [=, &program] { program.copy(x, y); },
      [=, &program] { program.add(x, y); },
      [=, &program] { program.subtract(x, y); },
      [=, &program] { program.sync(); },
  };
}

// A residue may rest in whatever form its last operation left it, so each operation must take up each such form.
ENGINE_TEST(chains_every_pair, "every operation follows every other") {
  Program program(subject);
  program.load_random(kY).load_random(kZ).prepare(kS, kY).prepare(kT, kZ);
  const auto on_x = operations(program, kX, kY, 1);
  for (const auto& first : on_x) {
    for (const auto& second : on_x) {
      program.add(kY, kZ).square(kY, 1).copy(kX, kZ);
      first();
      second();
      program.square(kZ, 1).add(kZ, kX);  // z gathers every result.
    }
    program.read(kZ);
  }
  program.check_long();
}

ENGINE_TEST(chains_at_random, "random chains over several residues") {
  Program program(subject);
  Ring& ring = program.ring;
  for (int round = 0; round < (subject.is_large() ? 2 : 10); ++round) {
    program.load_random(kX).load_random(kY).load_random(kZ).prepare(kS, kX).prepare(kT, kY);
    for (int step = 0; step < 30; ++step) {
      const std::uint32_t x = ring.random_below(kRegisters);
      const std::uint32_t y = (x + 1 + ring.random_below(kRegisters - 1)) % kRegisters;
      const auto choices = operations(program, static_cast<Register>(x), static_cast<Register>(y), 8);
      choices[ring.random_below(choices.size())]();
      if (ring.random_below(10) == 0) program.read(static_cast<Register>(x));
    }
    program.read(kX).read(kY).read(kZ);
  }
  program.check_long();
}

ENGINE_TEST(compares_values, "equal compares values, however they were reached") {
  Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  const auto y = engine->new_residue();
  const auto one = engine->new_residue();
  engine->load(*x, ring.modulus);
  CHECK(engine->equal(*x, *y));
  engine->load(*x, ring.modulus - 1);
  engine->load(*one, 1);
  CHECK_FALSE(engine->equal(*x, *one));
  engine->square(*x, 1);
  CHECK(engine->equal(*x, *one));
  CHECK(is_healthy(engine->sync()));
}

ENGINE_TEST(outlives_its_engine, "a read is collected by another thread, after its engine has gone without a sync") {
  std::future<mpz_class> future;
  {
    const auto engine = subject.make();
    const auto x = engine->new_residue();
    engine->load(*x, 3);
    engine->square(*x, 3);
    future = engine->read(*x);
    engine->square(*x, 50);
  }
  CHECK(std::async(std::launch::async, [&] { return future.get(); }).get() == Ring(subject.p).mod(6561));
}

ENGINE_TEST(keeps_residues_apart, "many residues at once, and new ones in the place of old") {
  constexpr unsigned kCount = 6;
  const Ring ring(subject.p);
  const auto engine = subject.make();
  std::vector<std::unique_ptr<Residue>> residues;
  for (unsigned i = 0; i < kCount; ++i) {
    residues.push_back(engine->new_residue());
    engine->load(*residues.back(), ring.mod(i + 2));
  }
  for (const auto& x : residues) engine->square(*x, 1);
  engine->square(*residues.front(), 100);
  residues.front().reset();  // With its work still in the queue.
  residues.front() = engine->new_residue();
  for (unsigned i = 0; i < kCount; ++i) {
    CHECK(engine->read(*residues[i]).get() == ring.mod(i == 0 ? 0 : (i + 2) * (i + 2)));
  }
  CHECK(is_healthy(engine->sync()));
}

}  // namespace
}  // namespace lehmer::test
