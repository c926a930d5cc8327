// ECM under the runner, by both methods: sound, stopped and faulty. Also its numbers and its save file.
#include "math/ecm.hpp"
#include "engine/bits.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <fstream>
#include <random>

#include "engine/mersenne.hpp"
#include "math/ecm_curve.hpp"
#include "math/ecm_separation.hpp"
#include "math/expression.hpp"
#include "math/factors.hpp"
#include "math/flaky_engine.hpp"
#include "math/libecm.hpp"
#include "math/prime_cofactor.hpp"
#include "storage/file.hpp"
#include "storage/gmp_ecm_file.hpp"
#include "support/catch.hpp"
#include "work/job_bench.hpp"
#include "work/mangle.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Texts = std::vector<std::string>;
using Xs = std::map<std::uint32_t, mpz_class>;

struct EcmBench : JobBench {
  EcmBench(bool on_transforms, Exponent p, std::uint32_t sigma, std::uint64_t curves, std::uint64_t b1,
           std::uint64_t b2)
      : JobBench("ecm"),
        transforms(on_transforms),
        task{.n = mersenne(p),
             .p = p,
             .b1 = b1,
             .b2 = b2,
             .curves = curves,
             .batch = on_transforms ? 1U : 3U,
             .first_sigma = sigma},
        engines(p) {
    task.save = [kept = saved](std::uint32_t first, std::span<const mpz_class> some) {
      const std::scoped_lock lock(kept->first);
      for (const mpz_class& x : some) kept->second[first++] = x;
    };
  }

  Stage run() {
    auto method = transforms ? ecm::transform_method(task, engines, most_bytes)
                             : ecm::limb_method(task, "cpu", [n = task.n] { return make_cpu_curve_engine(n); });
    const auto job = ecm::make_job(task, std::move(method), [this] {
      each_wait();
      return !stop;
    });
    return complete(*job);
  }

  /// Returns how often it stopped.
  int run_in_pieces(int most_steps) {
    std::mt19937 random(seed());
    policy.step_time = Seconds::zero();
    each_step = [&] { stop = random() % most_steps == 0; };
    int stops = 0;
    while (run() == Stage::kStopped) ++stops;
    return stops;
  }

  void check_reference_xs() const {
    std::ifstream table(std::filesystem::path(__FILE__).parent_path() / "../data/ecm-residues.tsv");
    const std::scoped_lock lock(saved->first);
    int rows = 0;
    for (std::string line; std::getline(table, line);) {
      if (line.starts_with('#')) continue;
      ++rows;
      CHECK(saved->second.at(std::stoul(line)) == mpz_class(line.substr(line.find('\t') + 1), 16));
    }
    CHECK(rows == 8);
  }

  bool transforms;
  std::function<void()> each_wait = [] {};
  ecm::Task task;
  std::uint64_t most_bytes = UINT64_MAX;
  std::shared_ptr<std::pair<std::mutex, Xs>> saved = std::make_shared<std::pair<std::mutex, Xs>>();
  FlakyEngines engines;
};

TEST_CASE("ECM's stage 1 gives GMP-ECM's values, through stops and a flipped bit") {
  EcmBench bench(GENERATE(false, true), 293, 1000, 11, 1000, 1000);
  CAPTURE(bench.transforms);
  SECTION("stopped") {
    CHECK(bench.run_in_pieces(1000) > 0);
    CHECK_FALSE(bench.fields.contains("errors"));
  }
  SECTION("faulty") {
    const std::uint64_t round = ecm::stage_one_iterations(1000);
    bench.policy.inject_fault = GENERATE_COPY(100, round, 2 * round + 900);
    REQUIRE(bench.run() == Stage::kDone);
    CHECK_THAT(bench.notes, ContainsSubstring("The injected fault was caught"));
  }
  CHECK(bench.number("curves") == 11);
  bench.check_reference_xs();
}

TEST_CASE("a fault at any site of ECM's limb arithmetic is counted and repaired") {
  using enum FaultSite;
  const FaultSite site = GENERATE(kInputWord, kOutputWord, kParameters, kTable, kImportedResidue, kExportedResidue,
                                  kSkippedLaunch, kRepeatedLaunch);
  const auto run = [&](std::optional<std::uint64_t> fault_iteration) {
    EcmBench fixture(false, 293, 1000, 4, 50, 50);
    if (site == kTable) fixture.task.n = mersenne(127) * mersenne(107);  // A Mersenne number has no table.
    fixture.policy.inject_fault = fault_iteration;
    fixture.policy.fault_site = site;
    REQUIRE(fixture.run() == Stage::kDone);
    CHECK(fixture.fields.contains("errors") == fault_iteration.has_value());
    return fixture.saved->second;
  };
  const Xs expected = run(std::nullopt);
  REQUIRE(expected.size() == 4);
  std::mt19937 random(seed());
  for (int trial_index = 0; trial_index < 8; ++trial_index) {
    const std::uint64_t iteration = trial_index == 0 ? 0 : random() % ecm::stage_one_iterations(50);
    CAPTURE(get_site_name(site), iteration);
    CHECK(run(iteration) == expected);
  }
}

TEST_CASE("ECM separates the factors when a curve finds all of them at once") {
  // Modulo these primes, which are too large for split_into_primes(), the point of sigma 1000 has orders 7 and 14.
  const Texts primes{"75516954220003150126235708919200633", "2883407293905817902752546409160525049"};
  const auto [b1, b2, stage] =
      GENERATE(table<std::uint64_t, std::uint64_t, std::uint64_t>({{7, 7, 1}, {1000, 1000, 1}, {4, 100, 2}}));
  EcmBench fixture(false, 0, 1000, 1, b1, b2);
  fixture.task.n = mpz_class(primes[0]) * mpz_class(primes[1]);
  REQUIRE(fixture.run() == Stage::kDone);
  CHECK(fixture.factors() == primes);
  CHECK(fixture.number("stage") == stage);
}

TEST_CASE("a curve that finds all of a product of random primes separates them") {
  gmp_randclass random(gmp_randinit_default);
  random.seed(seed());
  const std::atomic<bool> cancelled = false;
  for (std::uint32_t sigma = 1000; sigma < 1020; ++sigma) {
    // B1 exceeds every group order. The point has the same order modulo all 5 primes with negligible probability.
    mpz_class n = 1;
    for (int i = 0; i < 5; ++i) {
      mpz_class prime = 2000 + 1000 * i + random.get_z_range(900);
      mpz_nextprime(prime.get_mpz_t(), prime.get_mpz_t());
      n *= prime;
    }
    const auto find_divisor = [&](const CurvePoint& point) { return ecm::ending_of(n, point).divisor; };
    CAPTURE(n, sigma);
    CHECK(is_proper_divisor(ecm::separate_factors(n, sigma, 1'000'000'000, find_divisor, cancelled).value_or(1), n));
  }
}

TEST_CASE("ECM does not report NF when the factors that a curve finds cannot be separated") {
  // The point of sigma 1000 has order 11 modulo every prime of this composite number.
  const std::string number =
      "24520105192458032325229176191157617506141230515366917897984965348068654920619089268718559955896828543";
  EcmBench fixture(false, 0, 1000, 1, 11, 11);
  fixture.task.n = mpz_class(number);
  REQUIRE(fixture.run() == Stage::kDone);
  CHECK(fixture.field("status") == "F");
  CHECK(fixture.factors() == Texts{number});
}

TEST_CASE("ECM finds a factor with its curve and stage, however often it is stopped") {
  struct Row {
    Exponent p;
    std::uint32_t sigma;
    std::uint64_t b1;
    std::uint64_t b2;
    std::uint64_t stage;
    const char* factor;
  };
  const Row row =
      GENERATE(Row{349, 13, 587, 29383, 2, "1779973928671"}, Row{139, 1616, 7000, 7000, 1, "5625767248687"});
  const std::uint32_t before = row.stage == 2 ? GENERATE(0U, 4U) : 1;
  EcmBench bench(GENERATE(false, true), row.p, row.sigma - before, 5, row.b1, row.b2);
  CAPTURE(row.p, before, bench.transforms);
  bench.run_in_pieces(row.stage == 2 ? 40 : 3000);
  CHECK(bench.factors() == Texts{row.factor});
  CHECK(bench.number("stage") == row.stage);
  CHECK(bench.number("curves") == before + 1);
  CHECK(std::get<Result::Object>(bench.fields.at("GMP-ECM-param3")) == Result::Object{{"sigma", row.sigma}});
}

TEST_CASE("ECM's stage 2 on transforms covers its prime with any bounds and memory") {
  std::mt19937 random(seed());
  for (int i = 0; i < 12; ++i) {
    const std::uint64_t b2 = 29383 + (i == 0 ? 0 : random() % (1U << (8 + i)));
    EcmBench bench(true, 349, 13, 1, i == 1 ? 29382 : 587 + random() % 500, b2);
    bench.most_bytes = (random() % 400) * make_cpu_engine(349)->room().spectrum_bytes;
    CAPTURE(bench.task.b1, b2, bench.most_bytes);
    REQUIRE(bench.run() == Stage::kDone);
    CHECK(bench.factors() == Texts{"1779973928671"});
  }
}

TEST_CASE("ECM's stage 2 on transforms stops while it prepares its steps, and loses no prime") {
  std::mt19937 random(seed());
  EcmBench bench(true, 349, 13, 1, 587, 60000);
  bench.policy.step_time = Seconds::zero();
  int stops = 0;
  bench.each_wait = [&] { bench.stop = bench.stop || stops == 0 || random() % 300 == 0; };
  while (bench.run() == Stage::kStopped) ++stops;
  CHECK(stops > 0);
  CHECK(bench.factors() == Texts{"1779973928671"});
}

TEST_CASE("ECM takes curves that are singular modulo a tiny number") {
  for (std::uint32_t sigma = 2; sigma < 17; ++sigma) {
    EcmBench bench(false, 4, sigma, 1, 2, 3);
    CHECK(bench.run() == Stage::kDone);
  }
}

TEST_CASE("ECM keeps to its save file once a batch has ended") {
  EcmBench bench(false, 293, 1000, 11, 1000, 1000);
  bench.policy.step_time = Seconds::zero();
  const auto run_to = [&](std::uint64_t iteration) {
    bench.each_step = [&] { bench.stop = !bench.steps.empty() && bench.steps.back() >= iteration; };
    return bench.run();
  };
  REQUIRE(run_to(100) == Stage::kStopped);
  bench.task.save_name = "curves";
  REQUIRE(run_to(2000) == Stage::kStopped);
  bench.task.save_name = "other";
  CHECK_THROWS_WITH(run_to(UINT64_MAX), ContainsSubstring("with --save curves,"));
  bench.task.save_name = "curves";
  CHECK(run_to(UINT64_MAX) == Stage::kDone);
}

TEST_CASE("the count of ECM's curves done only rises, and is full only at the end") {
  struct Counter : Recorder {
    void step(const Progress& progress) override {
      counts.push_back(ecm::curves_done(order, progress.phase, progress.iteration));
    }
    EcmOrder order{.p = 293, .b1 = 100, .curves = 7};
    std::vector<double> counts;
  } counter;
  counter.policy.step_time = Seconds::zero();
  const std::uint64_t b2 = GENERATE(100, 1000);
  counter.order.b2 = b2;
  const ecm::Task task{
      .n = mersenne(293), .b1 = 100, .b2 = b2, .curves = 7, .batch = GENERATE(4U, 7U), .first_sigma = 9};
  const auto job = ecm::make_job(task, ecm::limb_method(task, "cpu", [&] { return make_cpu_curve_engine(task.n); }),
                                 [] { return true; });
  REQUIRE(run_unsaved(*job, std::nullopt, counter.context()).finished);
  CHECK(std::ranges::is_sorted(counter.counts, [](double a, double b) { return a + 1e-9 < b; }));
  CHECK(counter.counts.back() == 7);
  CHECK(std::ranges::count(counter.counts, 7) == 1);
}

TEST_CASE("libecm is left no memory from one curve to the next") {
  const auto run = [](int curves) {
    for (int sigma = 6; sigma < 6 + curves; ++sigma) {
      CHECK(run_libecm(mersenne(1277), 2, [&](ecm_params params) { mpz_set_ui(params->sigma, sigma); }) == 1);
    }
    return mallinfo2().uordblks;
  };
  const std::size_t before = run(20);
  CHECK(run(300) < before + 50'000);
}

TEST_CASE("a value that is spoilt on its way from the card reaches no save file") {
  EcmBench bench(true, 293, 1000, 11, 1000, 2000);
  bench.engines.on_read = [&](mpz_class& value, Health& /*health*/) {
    if (bench.engines.reads % 13 == 0) value ^= 1;
  };
  REQUIRE(bench.run() == Stage::kDone);
  bench.check_reference_xs();
}

TEST_CASE("wiped points fail their check, and the iterations hold the multiplier") {
  CHECK(ecm::is_rung(mersenne(293), 1000, ecm::first_rung()));
  CHECK_FALSE(ecm::is_rung(mersenne(293), 1000, {}));
  mpz_class multiplier = 1;
  for (unsigned b1 = 2; b1 < 3000; ++b1) {
    multiplier = lcm(multiplier, b1);
    REQUIRE(bit_length(multiplier) <= ecm::stage_one_iterations(b1));
  }
}

TEST_CASE("a prime cofactor is told from a composite one") {
  const mpz_class composite = mersenne(2699) / evaluate("5399*307687*1187561*7570504839257");
  const mpz_class prime = composite / 1987104667810711;
  const auto engine = make_cpu_engine(2699);
  CHECK(is_probable_prime_cofactor(*engine, prime, [] { return true; }));
  CHECK_FALSE(is_probable_prime_cofactor(*engine, composite, [] { return true; }));
  CHECK_FALSE(is_probable_prime_cofactor(*engine, prime, [] { return false; }));
}

TEST_CASE("expressions have the usual ranks") {
  CHECK(evaluate(" ( 2 ^ 499 - 1 )\t/ 20959\r\n") == mersenne(499) / 20959);
  CHECK(evaluate("M127") == mersenne(127));
  CHECK(evaluate("2^2^3+1") == 257);
  CHECK(evaluate("100-10-2*3^2/6") == 87);
  CHECK(evaluate("010") == 10);
}

TEST_CASE("a malformed, inexact or huge expression is refused") {
  const auto [text, reason] = GENERATE(table<std::string, std::string>({{"", "a digit is missing at its end"},
                                                                        {"2**5", "a digit is missing at character 3"},
                                                                        {"12 345", "an operator is missing"},
                                                                        {"(2^5-1", "a closing bracket"},
                                                                        {"(2^499-1)/20961", "not exact"},
                                                                        {"1/0", "not exact"},
                                                                        {"2^(1-2)", "negative"},
                                                                        {"9^9^9^9", "too large"},
                                                                        {"3^99999999", "too large"},
                                                                        {"2^60000000*2^60000000", "too large"},
                                                                        {std::string(100000, '('), "too many"}}));
  CHECK_THROWS_WITH(evaluate(text), ContainsSubstring(reason));
}

TEST_CASE("a mangled expression has a value or is refused") {
  std::mt19937 random(seed());
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    try {
      static_cast<void>(evaluate(mangled("((2^49-1)/127+M7*(3-1))^2", random)));
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  CHECK((refused > 0 && refused < 2000));
}

TEST_CASE("a save file gets each curve once, whatever is repeated or cut short") {
  const TempFolder folder;
  const auto append = [&](std::uint32_t sigma, std::size_t count, std::uint64_t b1 = 1000) {
    const std::vector xs(count, mpz_class("6d47dcd4ceac796e1c3c6a74b71e99c1bd", 16));
    GmpEcmFile(folder / "save", mersenne(137), "2^137-1", b1).append(sigma, xs);
    return read_file(folder / "save");
  };
  CHECK_THAT(append(1000, 2),
             Catch::Matchers::StartsWith(
                 "METHOD=ECM; PARAM=3; SIGMA=1000; B1=1000; N=174224571863520493293247799005065324265471; "
                 "X=0x6d47dcd4ceac796e1c3c6a74b71e99c1bd; CHECKSUM=1439083732; PROGRAM=lehmer "));
  const std::string four = append(1002, 2);
  CHECK(append(1000, 2) == four);
  CHECK(std::ranges::count(append(1000, 1, 2000), '\n') == 5);

  const std::string cut = four.substr(0, four.rfind("X=0x") + 9);
  write_file(folder / "save", cut);
  CHECK(append(1000, 4) == cut + four.substr(four.rfind("\nMETHOD")));

  std::mt19937 random(seed());
  for (int i = 0; i < 100; ++i) {
    const std::string spoilt = mangled(four, random);
    write_file(folder / "save", spoilt);
    CHECK(append(1000, 4).starts_with(spoilt));
  }
}

TEST_CASE("a long number is saved as an expression that GMP-ECM and Prime95 both take") {
  const TempFolder folder;
  for (const std::string text : {"2^1277-1", "M1277+2", "2^2^10+1"}) {
    GmpEcmFile(folder / text, evaluate(text), text, 1000).append(7, std::vector<mpz_class>{1});
    const std::string written = text == "2^1277-1" ? text : evaluate(text).get_str();
    CHECK_THAT(read_file(folder / text), ContainsSubstring(fmt::format(" N={};", written)));
  }
}

}  // namespace
}  // namespace lehmer::test
