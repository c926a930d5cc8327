// The Lucas-Lehmer job against the definition, and its defences against a false "prime".
#include "math/lucas_lehmer.hpp"

#include <array>
#include <map>
#include <random>
#include <set>
#include <stdexcept>

#include "engine/mersenne.hpp"
#include "math/exponent.hpp"
#include "math/flaky_engine.hpp"
#include "support/catch.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;

Snapshot state_after(Job& job, const Snapshot& from, std::uint64_t iterations) {
  job.restore(from);
  job.advance(iterations);
  return job.snapshot().get();
}

Snapshot last_state(LucasLehmer& job) { return state_after(job, job.first_state(), job.total_iterations()); }

bool passes_audit(const Job& job, const Snapshot& state) {
  try {
    job.check(state);
    job.audit().run(state);
    return true;
  } catch (const Fault&) {
    return false;
  }
}

bool is_prime(Exponent p) { return mpz_probab_prime_p(mpz_class(p).get_mpz_t(), 20) != 0; }

TEST_CASE("every prime exponent from 2 to 1300 gets the right verdict and residue, in every mode") {
  const bool checked = GENERATE(false, true);
  const bool twice = GENERATE(false, true);
  const std::set<Exponent> mersenne_primes{2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279};
  for (Exponent p = 2; p <= 1300; ++p) {
    if (!is_prime(p)) continue;
    test::FlakyEngines engines(p);
    LucasLehmer job(p, {test::seed() % p, checked, twice ? &engines : nullptr}, engines);
    const Snapshot last = last_state(job);
    CAPTURE(p, checked, twice);
    CHECK_NOTHROW(job.check(last));
    CHECK_NOTHROW(job.audit().run(last));
    CHECK(job.conclude(last, {}).discovery == mersenne_primes.contains(p));
    CHECK(last.values.at("s") == test::lucas_residue(p, p - 2));
  }
}

TEST_CASE("the residue depends neither on the shift nor on where the work is cut and resumed") {
  const Exponent p = GENERATE(3, 5, 11, 61, 67);
  const bool checked = GENERATE(false, true);
  std::mt19937 random(test::seed());
  for (Exponent shift = 0; shift < p; ++shift) {
    test::FlakyEngines engines(p);
    Snapshot state = LucasLehmer(p, {shift, checked}, engines).first_state();
    while (state.iteration < p - 2) {
      LucasLehmer resumed(p, {.checked = checked}, engines);
      state = state_after(resumed, state, 1 + random() % (p - 2 - state.iteration));
      CAPTURE(p, shift, state.iteration);
      REQUIRE_NOTHROW(resumed.check(state));
      REQUIRE_NOTHROW(resumed.audit().run(state));
      REQUIRE(state.values.at("s") == test::lucas_residue(p, state.iteration));
      REQUIRE(state.values.at("shift") == shift);
    }
  }
}

TEST_CASE("the engine really holds a shifted value") {
  test::FlakyEngines engines(127);
  mpz_class held;
  engines.on_read = [&](mpz_class& value, Health&) { held = value; };
  LucasLehmer job(127, {5}, engines);
  state_after(job, job.first_state(), 2);
  CHECK(held == mpz_class(194) << 20);
}

TEST_CASE("default shifts differ and are never 0") {
  test::FlakyEngines engines(5);
  const LucasLehmer job(5, {}, engines);
  std::set<mpz_class> shifts;
  for (int run = 0; run < 200; ++run) shifts.insert(job.first_state().values.at("shift"));
  CHECK(shifts == std::set<mpz_class>{1, 2, 3, 4});
}

TEST_CASE("a buffer zeroed at any iteration fails the last check") {
  const Exponent p = GENERATE(5, 11, 101);
  for (std::uint64_t when = 1; when <= p - 2; ++when) {
    if (test::lucas_residue(p, when) == 0) continue;
    test::FlakyEngines engines(p);
    engines.after_step = [&](const test::Moment& now) {
      if (now.steps == when) now.engine.load(now.x, 0);
    };
    LucasLehmer job(p, {test::seed() % p}, engines);
    CAPTURE(p, when);
    CHECK_THROWS_AS(job.check(last_state(job)), Fault);
  }
}

TEST_CASE("prime is judged on the whole residue, and an error in the last step cannot hide one") {
  test::FlakyEngines engines(127);
  LucasLehmer job(127, {0}, engines);
  Snapshot last = last_state(job);
  last.values["s"] = mpz_class(1) << 64;
  CHECK_THROWS_AS(job.check(last), Fault);
  CHECK(job.conclude(last, {}).summary == "M127 is composite: res64 0000000000000000.");
  last.values["penultimate"] = 12345;
  CHECK_THROWS_WITH(job.check(last), ContainsSubstring("low 64 bits"));
}

TEST_CASE("stuck and malformed states fail the check") {
  test::FlakyEngines engines(127);
  const LucasLehmer job(127, {0}, engines);
  for (const int stuck : {0, 2, -2, -1}) {
    CHECK_THROWS_WITH(job.check({50, {{"s", reduce(stuck, 127)}, {"shift", 0}}}),
                      "the residue is stuck at " + std::to_string(stuck));
  }
  for (const int near : {1, 3, -3, -4, -5}) CHECK_NOTHROW(job.check({50, {{"s", reduce(near, 127)}, {"shift", 0}}}));
  CHECK_THROWS_AS(job.check({50, {{"s", mersenne(127)}, {"shift", 0}}}), Fault);
  CHECK_THROWS_AS(job.check({50, {{"s", 4}}}), Fault);
  CHECK_THROWS_AS(job.check({50, {{"s", 4}, {"shift", 127}}}), Fault);
  CHECK_THROWS_AS(job.check({50, {{"s", mersenne(127) + 5}, {"shift", 0}}}), Fault);
  CHECK_THROWS_AS(job.check({125, {{"s", 0}, {"shift", 0}}}), Fault);
}

TEST_CASE("a shift or mode that contradicts the state is refused, naming --dir") {
  test::FlakyEngines engines(127);
  const std::array<LucasOptions, 5> modes{{{5}, {6}, {5, true}, {5, false, &engines}, {5, true, &engines}}};
  for (const LucasOptions& saved : modes) {
    for (const LucasOptions& asked : modes) {
      const Snapshot state = LucasLehmer(127, saved, engines).first_state();
      const LucasLehmer job(127, asked, engines);
      if (&saved == &asked) {
        CHECK_NOTHROW(job.require_compatible(state));
      } else {
        CHECK_THROWS_WITH(job.require_compatible(state), ContainsSubstring("--dir"));
      }
    }
  }
}

TEST_CASE("a double-check holds two differently shifted values, and says where they part") {
  test::FlakyEngines first(127);
  test::FlakyEngines second(127);
  std::set<mpz_class> held;
  first.on_read = second.on_read = [&](mpz_class& value, Health&) { held.insert(value); };
  LucasLehmer job(127, {.second_engines = &second}, first);
  const Snapshot state = state_after(job, job.first_state(), 20);
  CHECK(held.size() == 2);

  second.after_step = [](const test::Moment& now) { now.health = {0.25, true}; };
  second.on_read = [](mpz_class& value, Health&) { value ^= 1; };
  CHECK_THROWS_WITH(state_after(job, state, 5), "the two runs differ at iteration 25");
  const Health health = job.sync();
  CHECK((health.invalid && health.max_roundoff == 0.25));
}

TEST_CASE("an error that the Jacobi check sees stays in view, and one that it misses stays missed") {
  constexpr Exponent kP = 521;
  test::FlakyEngines engines(kP);
  LucasLehmer job(kP, {}, engines);
  std::set<bool> outcomes;
  for (std::uint64_t when = 1; when <= 40; ++when) {
    Snapshot corrupted = state_after(job, job.first_state(), when);
    mpz_combit(corrupted.values.at("s").get_mpz_t(), 13 * when % kP);
    job.restore(corrupted);
    std::set<bool> later;
    for (int step = 0; step < 10; ++step) {
      job.advance(1);
      later.insert(passes_audit(job, job.snapshot().get()));
    }
    REQUIRE(later.size() == 1);
    outcomes.merge(later);
  }
  CHECK(outcomes.size() == 2);
}

TEST_CASE("the product check sees an error in either residue, also in work taken up from another") {
  const Exponent p = GENERATE(61, 67);
  const std::uint64_t from = GENERATE(0, 30);
  const bool in_product = GENERATE(false, true);
  for (std::uint64_t when = 0; when <= p - 2 - from; ++when) {
    test::FlakyEngines engines(p);
    engines.after_step = [&](const test::Moment& now) {
      Residue& x = in_product ? *now.product : now.x;
      if (now.steps == when) now.engine.load(x, now.engine.read(x).get() ^ (mpz_class(1) << (test::seed() % p)));
    };
    LucasLehmer job(p, {.checked = true}, engines);
    const Snapshot start = job.adopted_state(from, test::lucas_residue(p, from), 7);
    CAPTURE(p, from, in_product, when);
    REQUIRE(job.shift(start) == 7);
    REQUIRE(passes_audit(job, state_after(job, start, p - 2 - from)) == (when == 0));
    REQUIRE_THAT(job.describe_checks(start), ContainsSubstring("from iteration " + std::to_string(from)));
  }
}

TEST_CASE("a product of 0, which fits a residue of 2 or -2, fails the check") {
  test::FlakyEngines engines(127);
  LucasLehmer job(127, {.checked = true}, engines);
  Snapshot state = state_after(job, job.first_state(), 50);
  state.values["u"] = 0;
  CHECK_THROWS_WITH(job.check(state), ContainsSubstring("product"));
}

TEST_CASE("the result has the final shift, as Prime95's and CUDALucas's do, and names any errors") {
  test::FlakyEngines engines(11);
  LucasLehmer job(11, {1}, engines);
  const Result result = job.conclude(last_state(job), {{FaultKind::kJacobi, 2}});
  const std::map<std::string, Result::Value> fields(result.fields.begin(), result.fields.end());
  CHECK(std::get<std::uint64_t>(fields.at("shift-count")) == 512 % 11);
  CHECK(std::get<Result::Object>(fields.at("errors")) == Result::Object{{"Jacobi", 2U}});
}

TEST_CASE("only prime exponents pass, and a refusal names a factor") {
  for (Exponent p = 0; p < 2000; ++p) {
    CAPTURE(p);
    if (is_prime(p)) {
      CHECK_NOTHROW(require_prime_exponent(p));
    } else {
      CHECK_THROWS_AS(require_prime_exponent(p), std::invalid_argument);
    }
  }
  CHECK_NOTHROW(require_prime_exponent(kMaxExponent));
  CHECK_THROWS_WITH(require_prime_exponent(46337U * 46337U), ContainsSubstring("factor 46337"));
}

TEST_CASE("error codes put each count in its field, and saturate") {
  CHECK(error_code({}) == "00000000");
  CHECK(error_code({{FaultKind::kRoundoff, 2}, {FaultKind::kRepeatedRoundoff, 1}}) == "01000200");
  CHECK(error_code({{FaultKind::kRoundoff, 99}}) == "00003F00");
  CHECK(error_code({{FaultKind::kImpossibleState, 5}, {FaultKind::kInvalidWord, 99}}) == "000F4000");
  CHECK(error_code({{FaultKind::kJacobi, 3}, {FaultKind::kStrongCheck, 99}}) == "00F00030");
}

}  // namespace
}  // namespace lehmer
