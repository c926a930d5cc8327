// P-1 under the runner, on the CPU engine: sound, stopped, short of memory, and faulty.
#include "math/pm1.hpp"

#include <cmath>
#include <numbers>
#include <optional>
#include <random>

#include "engine/mersenne.hpp"
#include "math/flaky_engine.hpp"
#include "math/known_factors.hpp"
#include "math/pm1_factors.hpp"
#include "math/pm1_stage_one.hpp"
#include "math/pm1_state.hpp"
#include "support/catch.hpp"
#include "work/job_bench.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Texts = std::vector<std::string>;

struct Pm1Bench : JobBench {
  explicit Pm1Bench(Pm1Order given) : JobBench(job_name(given)), order(std::move(given)) {
    options.note = [this](const std::string& text) { note(text); };
  }

  Stage run() {
    Pm1 job(order, bounds, options, engines);
    return complete(job);
  }

  [[nodiscard]] bool found(const std::string& factor) const { return std::ranges::count(factors(), factor) == 1; }
  [[nodiscard]] bool in_stage_two() const { return notes.contains("Stage 2 steps"); }
  void keep_at_most(std::uint64_t babies) {
    options.most_bytes = (babies + pm1::kWorkingValues) * make_cpu_engine(order.p)->room().spectrum_bytes;
  }

  Pm1Order order;
  pm1::Bounds bounds = pm1::choose_bounds(order, 100);
  pm1::StageTwoOptions options;
  FlakyEngines engines{order.p};
};

/// Its factor 980719 needs B1 = 3 and B2 = 149.
constexpr Exponent kPlainExponent = 1097;

TEST_CASE("P-1 finds known factors at their least bounds") {
  struct Row {
    Exponent p;
    const char* factor;
    std::uint64_t b1;
    std::uint64_t b2;
  };
  // From the tests of PrMers and mfaktc.
  const Row row =
      GENERATE(Row{263, "23671", 9, 9}, Row{263, "13572264529177", 3527, 16477}, Row{541, "4312790327", 379, 809},
               Row{569, "55470673", 9, 677}, Row{1097, "980719", 3, 149}, Row{44159, "1511297617", 23, 31},
               Row{100003, "6400193", 32, 32}, Row{100291, "131605861841", 47, 349},
               Row{100357, "4238204253846161", 1231, 32987}, Row{100649, "238558058503", 31, 12743},
               Row{100769, "806153", 4, 4}, Row{200201, "1601609", 4, 4}, Row{200609, "150456751", 125, 125},
               Row{500167, "72024049", 9, 9}, Row{500873, "317401216609", 23, 41});
  CAPTURE(row.p, row.factor);
  Pm1Bench bench({row.p, row.b1, row.b2});
  REQUIRE(bench.run() == Stage::kDone);
  CHECK(bench.found(row.factor));
  CHECK(bench.number("b1") == row.b1);
  CHECK((row.b2 == row.b1 ? !bench.fields.contains("b2") : bench.number("b2") == row.b2));
  CHECK_FALSE(bench.fields.contains("errors"));
}

TEST_CASE("stage 1 computes the power of 3 that it should, in any steps") {
  std::mt19937 random(seed());
  const std::uint64_t b1 = GENERATE(2, 50, 3000);
  FlakyEngines engines(kPlainExponent);
  Pm1 job({kPlainExponent, b1, b1}, {b1, b1}, {}, engines);
  Snapshot state = job.first_state();
  job.restore(state);
  const mpz_class exponent = pm1::stage_one_exponent(kPlainExponent, b1);
  for (const std::uint64_t last = job.phase(state).last; state.iteration < last;) {
    job.advance(random() % (last - state.iteration + 1));
    state = job.snapshot().get();
    mpz_class expected = 3;
    const mpz_class top = exponent >> (last - state.iteration);
    mpz_powm(expected.get_mpz_t(), expected.get_mpz_t(), top.get_mpz_t(), mersenne(kPlainExponent).get_mpz_t());
    REQUIRE(state.values.at(pm1::kPower) == expected);
  }
}

TEST_CASE("a factor is found wherever its prime lies, through stops and changes of memory") {
  std::mt19937 random(seed());
  for (int trial = 0; trial < 12; ++trial) {
    Pm1Bench bench({541, 379 + random() % 400, 809 + random() % (100U << trial % 10)});
    CAPTURE(bench.bounds.b1, bench.bounds.b2);
    bench.each_step = [&] { bench.stop = random() % 10 == 0; };
    do bench.keep_at_most(1 + random() % (1U << random() % 9));
    while (bench.run() == Stage::kStopped);
    CHECK(bench.found("4312790327"));
    CHECK(bench.number("b2") == bench.bounds.b2);
  }
}

TEST_CASE("a stop that cannot wait for stage 2 ends it within a step of the walk, at its last checked state") {
  std::mt19937 random(seed());
  Pm1Bench bench({541, 379, 30'000});
  bench.keep_at_most(10);
  bench.policy.report_every = {100};
  bench.options.may_wait = [&] { return !bench.stop; };
  bench.options.patience = {};
  std::uint64_t products_left = 0;
  std::uint64_t late_products = 0;
  bench.engines.after_product = [&](const Moment& /*now*/) {
    late_products += bench.stop ? 1 : 0;
    if (bench.in_stage_two() && --products_left == 0) bench.stop = true;
  };
  int stops = 0;
  for (;; ++stops) {
    bench.notes.clear();
    products_left = 1 + random() % 1000;
    late_products = 0;
    if (bench.run() == Stage::kDone) break;
    REQUIRE(late_products <= 1);
    REQUIRE(stops < 100);  // No run is long enough to finish, so each must keep some of its work.
  }
  CHECK(stops > 1);
  CHECK(bench.found("4312790327"));
  CHECK_FALSE(bench.fields.contains("errors"));
}

TEST_CASE("a stop waits for the check of stage 2 while that is quick, and loses no work") {
  FlakyEngines engines(541);
  Pm1 job({541, 379, 12'000}, {379, 12'000}, {.may_wait = [] { return false; }, .patience = Seconds(3600)}, engines);
  Snapshot state = job.first_state();
  job.restore(state);
  job.advance(job.phase(state).last);
  job.restore(state = job.snapshot().get());
  job.advance(500);
  CHECK(job.snapshot().get().iteration == state.iteration + 500);
}

TEST_CASE("a run that ends in its closing GCD leaves nothing for the card to do") {
  Pm1Bench bench({100291, 47, 349});
  Pm1 job(bench.order, bench.bounds, bench.options, bench.engines);
  JobHome home = bench.home;
  home.deliver = [](const Texts& /*lines*/) { return false; };  // The GCD may be over before the run is.
  REQUIRE(JobRun(job, home, bench.context()).compute() < Stage::kDone);
  bench.engines.steps = 0;
  REQUIRE(bench.run() == Stage::kDone);
  CHECK(bench.engines.steps == 0);
  CHECK(bench.found("131605861841"));
}

TEST_CASE("stage 2 keeps to a cap, and makes do with what it can allocate") {
  Pm1Bench bench({541, 379, 100'000});
  const bool capped = GENERATE(true, false);
  if (capped) bench.keep_at_most(20);
  int spectra = 0;
  bench.engines.on_new_spectrum = [&] {
    if (++spectra > 25) throw OutOfMemory("full");
  };
  REQUIRE(bench.run() == Stage::kDone);
  CHECK(bench.found("4312790327"));
  CHECK((spectra > 25) != capped);
}

TEST_CASE("a stage 2 that is resumed under too small a cap is refused, and loses nothing") {
  Pm1Bench bench({.p = 541});
  bench.bounds = {379, 100'000};
  bench.each_step = [&] { bench.stop = bench.in_stage_two(); };
  REQUIRE(bench.run() == Stage::kStopped);
  bench.each_step = [] {};
  bench.keep_at_most(0);
  CHECK_THROWS_AS(bench.run(), std::invalid_argument);
  bench.keep_at_most(1);
  REQUIRE(bench.run() == Stage::kDone);
  CHECK(bench.found("4312790327"));
  CHECK_THAT(bench.notes, ContainsSubstring("resumed at"));
}

TEST_CASE("a state of stage 2 claims no prime that its product lacks, even within a giant step") {
  // The factor needs the prime 809, which these bounds cover as 13 times 809.
  const pm1::Bounds bounds{379, 12'000};
  FlakyEngines engines(541);
  Pm1 job({541, bounds.b1, bounds.b2}, bounds, {}, engines);
  Snapshot state = job.first_state();
  job.restore(state);
  job.advance(job.phase(state).last);
  job.restore(state = job.snapshot().get());
  std::uint64_t claims = 0;
  while (!job.is_finished(state)) {
    job.advance(1);
    state = job.snapshot().get();
    if (number_of(state, pm1::kCovered) < 13 * 809) continue;
    ++claims;
    REQUIRE(state.values.at(pm1::kProduct) % 4312790327 == 0);
  }
  CHECK(claims > 1);
}

TEST_CASE("known factors are left out, and a factor ends only an order that names no B2") {
  Pm1Order order{.p = 263};
  SECTION("no B2") {
    Pm1Bench bench(order);
    bench.bounds = {3527, 1'000'000'000};
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.found("23671"));
    CHECK(bench.number("b1") == 3527);
    CHECK_FALSE(bench.fields.contains("b2"));
  }
  SECTION("a known factor") {
    Pm1Bench bench({.p = 263, .b1 = 3527, .b2 = 16477, .known_factors = {23671}});
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.factors() == Texts{"13572264529177"});
    CHECK(std::get<Texts>(bench.fields.at("known-factors")) == Texts{"23671"});
  }
}

TEST_CASE("a stage 2 that goes on after a factor tells of it, and loses no work") {
  Pm1Bench bench({263, 3527, 20'000'000});
  bench.each_step = [&] { bench.stop = bench.notes.contains("after finding the factor 23671"); };
  bench.policy.audit_share = 0;
  for (int run = 0; run < 2; ++run) {
    bench.notes.clear();
    REQUIRE(bench.run() == Stage::kStopped);
    CHECK_THAT(bench.notes, ContainsSubstring("after finding the factor 23671") && !ContainsSubstring("Going back"));
  }
  CHECK_THAT(bench.notes, ContainsSubstring("resumed at"));
}

TEST_CASE("factors that arrive all at once are told apart, and a prime has none") {
  const std::map<Exponent, Texts> expected{{2, {}},
                                           {3, {}},
                                           {11, {"23", "89"}},
                                           {29, {"233", "1103", "2089"}},
                                           {31, {}},
                                           {61, {}},
                                           {67, {"193707721", "761838257287"}}};
  for (const auto& [p, factors] : expected) {
    for (const pm1::Bounds bounds : {pm1::Bounds{10'000, 10'000}, pm1::Bounds{27, 10'000}, pm1::Bounds{2677, 8539}}) {
      if (p == 67 && bounds.b1 == 27) continue;
      CAPTURE(p, bounds.b1);
      Pm1Bench bench({p, bounds.b1, bounds.b2});
      REQUIRE(bench.run() == Stage::kDone);
      CHECK(bench.factors() == factors);
    }
  }
}

TEST_CASE("backing off parts the factors, and takes from a zero only what the bounds reach") {
  CHECK(pm1::find_factors(67, {2677, 8539}, 0, {}) == Factors{193707721, 761838257287});
  CHECK(pm1::find_factors(67, {2677, 8538}, 0, {}) == Factors{193707721});
  CHECK(pm1::find_factors(67, {100, 100}, 0, {}).empty());
  const Factors large{mpz_class("13572264529177"), mpz_class("120226360536848498024035943")};
  CHECK(pm1::find_factors(263, {3527, 16477}, 23671 * product_of(large), {23671}) == large);
}

TEST_CASE("in stage 1, any wrong product, load or reading is caught and done again") {
  std::mt19937 random(seed());
  Pm1Bench clean({kPlainExponent, 200, 200});
  REQUIRE(clean.run() == Stage::kDone);
  for (int trial = 0; trial < 24; ++trial) {
    Pm1Bench bench(clean.order);
    bool spoilt = false;
    std::uint64_t countdown = 1 + random() % (trial % 3 == 0 ? 35 : 5);
    CAPTURE(trial, countdown);
    const auto is_due = [&](int kind) { return trial % 3 == kind && --countdown == 0 && (spoilt = true); };
    bench.engines.after_product = [&](const Moment& now) {
      if (is_due(0))
        now.engine.load(now.x, now.engine.read(now.x).get() ^ (mpz_class(1) << now.steps % kPlainExponent));
    };
    bench.engines.on_load = [&](mpz_class& value) { value ^= is_due(1) ? 4 : 0; };
    bench.engines.on_read = [&](mpz_class& value, Health&) { value ^= is_due(2) ? 4 : 0; };
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.reports.rbegin()->second == clean.reports.rbegin()->second);
    CHECK(bench.fields.contains("errors") == spoilt);
  }
}

TEST_CASE("a flipped bit is caught at any iteration of either stage") {
  std::mt19937 random(seed());
  FlakyEngines unused(kPlainExponent);
  const Pm1Order order{kPlainExponent, 100, 5000};
  const Snapshot first = Pm1(order, {100, 5000}, {}, unused).first_state();
  const std::uint64_t middle = number_of(first, pm1::kStageOneEnd);
  const std::uint64_t last = number_of(first, pm1::kStageTwoEnd);
  for (const std::uint64_t at : {std::uint64_t{1}, middle, middle + 1, last, random() % last, random() % last}) {
    CAPTURE(at);
    Pm1Bench bench(order);
    bench.policy.inject_fault = at;
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.found("980719"));
    CHECK(std::get<Result::Object>(bench.fields.at("errors")).contains("checksum"));
  }
}

TEST_CASE("a zeroed residue is an error and not a find, in either stage") {
  Pm1Bench bench({kPlainExponent, 100, 5000});
  const bool second = GENERATE(false, true);
  // A card that goes blank zeroes all that it computes for a while.
  int products = 0;
  bench.engines.after_product = [&](const Moment& now) {
    if (bench.in_stage_two() != second || bench.notes.contains("Fault")) return;
    if (++products > (second ? 300 : 5)) now.engine.load(now.x, 0);
  };
  REQUIRE(bench.run() == Stage::kDone);
  CHECK(bench.found("980719"));
  CHECK_THAT(bench.notes, ContainsSubstring("zero"));
  CHECK(bench.fields.contains("errors"));
}

TEST_CASE("in stage 2, a wrong load or reading and a high round-off are caught") {
  for (int at = 1; at <= 10; ++at) {
    CAPTURE(at);
    Pm1Bench bench({kPlainExponent, 100, 5000});
    int loads = 0;
    int reads = 0;
    int products = 0;
    // Stage 2 begins with six loads, and a snapshot makes three readings.
    bench.engines.on_load = [&](mpz_class& value) {
      if (!bench.reports.empty() && at <= 6 && ++loads == at) value ^= 4;
    };
    bench.engines.on_read = [&](mpz_class& value, Health&) {
      if (bench.in_stage_two() && ++reads == at - 6) value ^= 4;
    };
    bench.engines.after_product = [&](const Moment& now) {
      if (at == 10 && bench.in_stage_two() && ++products == 200) now.health.max_roundoff = 0.45;
    };
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.found("980719"));
    CHECK(bench.fields.contains("errors"));
  }
}

TEST_CASE("a state of P-1 that no run can reach is rejected") {
  FlakyEngines engines(kPlainExponent);
  const Pm1 job({kPlainExponent, 100, 5000}, {100, 5000}, {}, engines);
  const Snapshot first = job.first_state();
  CHECK_NOTHROW(job.check(first));
  for (const auto& [name, value] : Values{{pm1::kB1, 101},
                                          {pm1::kB2, 5001},
                                          {pm1::kPower, 0},
                                          {pm1::kProduct, 0},
                                          {pm1::kCovered, 5000},
                                          {pm1::kStageOneEnd, 1},
                                          {pm1::kStageTwoEnd, 1},
                                          {"factor-0", 980721}}) {
    Snapshot state = first;
    state.values[name] = value;
    CHECK_THROWS_AS(job.check(state), Fault);
    state.values.erase(name);
    if (first.values.contains(name)) CHECK_THROWS_AS(job.check(state), Fault);
  }
  CHECK_THROWS_AS(job.check({number_of(first, pm1::kStageTwoEnd), first.values}), Fault);
}

TEST_CASE("Dickman's function has its known values") {
  CHECK(pm1::dickman_rho(0.5) == 1);
  CHECK(pm1::dickman_rho(2) == Approx(1 - std::numbers::ln2).epsilon(1e-3));
  CHECK(pm1::dickman_rho(5) == Approx(3.5472470e-4).epsilon(1e-3));
  CHECK(pm1::dickman_rho(10) == Approx(2.7701718e-11).epsilon(1e-2));
}

TEST_CASE("chosen bounds save the most, and follow the depth, the tests saved and the memory") {
  const Pm1Order order{.p = 136279841, .factored_bits = 77};
  const Pm1Order unprofitable{.p = order.p, .factored_bits = 77, .tests_saved = 0.0001};
  CHECK((pm1::is_profitable(order) && !pm1::is_profitable(unprofitable)));
  CHECK(pm1::choose_bounds(unprofitable, 1000) == pm1::Bounds{800'000, 15'000'000});
  const pm1::Bounds best = pm1::choose_bounds(order, 1000);
  const double saving = pm1::expected_saving(order, best, 1000);
  CHECK(saving > 0);
  for (const std::uint64_t b1 : {100'000, 300'000, 600'000, 1'000'000, 3'000'000}) {
    for (const std::uint64_t ratio : {1, 10, 30, 100}) {
      CHECK(pm1::expected_saving(order, {b1, ratio * b1}, 1000) <= 1.001 * saving);
    }
  }
  CHECK(pm1::choose_bounds({.p = order.p, .factored_bits = 77, .tests_saved = 2}, 1000).b2 > best.b2);
  CHECK(pm1::choose_bounds({.p = order.p, .factored_bits = 85}, 1000).b2 < best.b2);
  CHECK(pm1::choose_bounds(order, 3).b2 < best.b2);
  for (const pm1::Bounds alone : {pm1::choose_bounds(order, 0), pm1::choose_bounds({.p = order.p, .b2 = 0}, 1000)}) {
    CHECK(alone.b1 > 100'000);
    CHECK(alone.b2 == alone.b1);
  }
  for (const Pm1Order& half : {Pm1Order{.p = order.p, .b1 = 1'000'000}, Pm1Order{.p = order.p, .b2 = 30'000'000}}) {
    const pm1::Bounds bounds = pm1::choose_bounds(half, 1000);
    CHECK(bounds == pm1::Bounds{half.b1.value_or(bounds.b1), half.b2.value_or(bounds.b2)});
    CHECK(bounds.b2 / bounds.b1 == Approx(30).margin(15));
  }
}

TEST_CASE("the chance of a factor is a few percent at GIMPS's sizes, and grows with the bounds") {
  const Pm1Order order{.p = 100'000'007, .factored_bits = 76};
  const double chance = pm1::chance_of_factor(order, {1'000'000, 30'000'000});
  CHECK(chance == Approx(0.045).margin(0.01));
  CHECK(pm1::chance_of_factor(order, {1'000'000, 1'000'000}) < chance);
  CHECK(pm1::chance_of_factor(order, {2'000'000, 30'000'000}) > chance);
}

}  // namespace
}  // namespace lehmer::test
