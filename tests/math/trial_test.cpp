// Trial factoring on the CPU: its classes and ranges, its checks of an engine, its job, and mfaktc's checkpoint.
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>
#include <sstream>

#include "job/checksum.hpp"
#include "math/factors.hpp"
#include "math/trial_factoring.hpp"
#include "math/trial_factors.hpp"
#include "storage/mfaktc_format.hpp"
#include "support/catch.hpp"
#include "work/job_bench.hpp"
#include "work/mangle.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using trial::Findings;
using trial::Patch;
using trial::Uint128;

/// The CPU engine, with something done to each patch and its findings.
class Meddler final : public trial::Engine {
 public:
  using Meddle = std::function<Findings(Patch, trial::Engine&)>;
  explicit Meddler(Meddle meddle) : meddle_(std::move(meddle)) {}

  [[nodiscard]] std::string name(trial::Arithmetic /*arithmetic*/) const override { return "meddled"; }
  [[nodiscard]] trial::Arithmetic best_arithmetic(int level) const override { return cpu_->best_arithmetic(level); }
  [[nodiscard]] double best_sieve_limit(double /*candidates*/) const override { return 1 << 14; }
  Findings search(const Patch& patch) override { return meddle_(patch, *cpu_); }
  void inject_fault(FaultInjection injection) override { cpu_->inject_fault(std::move(injection)); }

 private:
  Meddle meddle_;
  std::unique_ptr<trial::Engine> cpu_ = trial::make_cpu_engine();
};

Factors by_brute_force(const TrialOrder& order) {
  Factors factors;
  for (mpz_class q = 2 * order.p + 1; q >> order.to_bits == 0; q += 2 * order.p) {
    if (q >> order.from_bits != 0 && is_proper_mersenne_divisor(q, order.p) && is_probable_prime(q))
      factors.push_back(q);
  }
  return factors;
}

Snapshot run_to_the_end(TrialFactoring& job, Snapshot state, std::mt19937& random) {
  while (!job.is_finished(state)) {
    job.restore(state);
    const Phase phase = job.phase(state);
    job.advance(std::min(1 + random() % 400, phase.pause.value_or(phase.last) - state.iteration));
    state = job.snapshot().get();
    job.check(state);
  }
  return state;
}

TEST_CASE("the live classes are all that can hold a factor") {
  const Exponent p = GENERATE(257U, 100003U, 136279841U, 4294967291U);
  const std::vector<std::uint32_t> classes = trial::live_classes(p);
  CHECK(classes.size() == trial::kLiveClasses);
  int wrong = 0;
  for (std::uint32_t k = 1; k < 3 * trial::kClasses; ++k) {
    const mpz_class q = mpz_class(p) * 2 * k + 1;
    const bool possible = mpz_si_kronecker(2, q.get_mpz_t()) == 1 && gcd(q, 3 * 5 * 7 * 11) == 1;
    wrong += possible == std::ranges::binary_search(classes, k % trial::kClasses) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("the rows of a range hold all of it, and no row is spare") {
  const Exponent p = GENERATE(257U, 100003U, 2147483647U, 4294967291U);
  for (int from = 0; from < trial::kMostBits; ++from) {
    const trial::Rows rows = trial::rows_of({p, from, from + 1});
    CAPTURE(p, from);
    const Uint128 low = Uint128{1} << from;
    CHECK((rows.first == 0 || trial::candidate(p, rows.first - 1, trial::kClasses - 1) < low));
    CHECK((trial::candidate(p, rows.first, trial::kClasses - 1) >= low));
    CHECK((trial::candidate(p, rows.end, 0) >= 2 * low && trial::candidate(p, rows.end - 1, 0) < 2 * low));
  }
}

/// Reports true samples from the first rows, and only claims the rest.
Findings pretend_to_search(const Patch& patch, trial::Engine& cpu) {
  if (patch.report_mask == 0) return cpu.search(patch);
  Patch start = patch;
  start.rows = std::min<std::uint64_t>(patch.rows, 1 + 8000 / patch.classes.size());
  start.report_mask = 0;
  Findings findings = cpu.search(start);
  findings.sieved = patch.rows * patch.classes.size();
  auto left = static_cast<double>(findings.sieved);
  for (const std::uint32_t prime : trial::sieve_primes(patch.p, patch.sieve_limit)) left *= 1 - 1.0 / prime;
  findings.tested = static_cast<std::uint64_t>(left);
  findings.reports.resize(findings.tested / (patch.report_mask + 1ULL));
  return findings;
}

TEST_CASE("steps of any size tile the range exactly, each row at its own level") {
  const TrialOrder order = GENERATE(TrialOrder{100003, 1, 54}, TrialOrder{4294967291, 63, 69});
  std::map<std::uint32_t, std::map<Uint128, Uint128>> done;
  bool recording = false;
  int misplaced = 0;
  const auto record = [&](const Patch& patch, trial::Engine& cpu) {
    if (!recording) return cpu.search(patch);
    for (const std::uint32_t class_number : patch.classes) {
      misplaced += done[class_number].emplace(patch.first_row, patch.first_row + patch.rows).second ? 0 : 1;
    }
    const Uint128 top = trial::candidate(patch.p, patch.first_row + patch.rows - 1, trial::kClasses - 1);
    misplaced += patch.level + 1 < order.to_bits && top >> (patch.level + 1) != 0 ? 1 : 0;
    misplaced += trial::candidate(patch.p, patch.first_row + 1, 0) >> patch.level == 0 ? 1 : 0;
    return pretend_to_search(patch, cpu);
  };
  TrialFactoring job(order, false, [&] { return std::make_unique<Meddler>(record); });
  job.restore(job.first_state());
  recording = true;
  std::mt19937 random(seed());
  CHECK(job.phase(job.first_state()).last > trial::kLiveClasses);
  run_to_the_end(job, job.first_state(), random);

  CHECK(done.size() == trial::kLiveClasses);
  for (const std::uint32_t class_number : job.classes()) {
    Uint128 next = trial::rows_of(order).first;
    for (const auto& [first, end] : done[class_number]) misplaced += std::exchange(next, end) == first ? 0 : 1;
    misplaced += next == trial::rows_of(order).end ? 0 : 1;
  }
  CHECK(misplaced == 0);
}

TEST_CASE("small ranges have the factors that brute force finds, even those that are sieve primes") {
  std::mt19937 random(seed());
  const TrialOrder order = GENERATE(TrialOrder{359, 0, 25}, TrialOrder{397, 1, 26}, TrialOrder{397, 12, 13},
                                    TrialOrder{431, 10, 24}, TrialOrder{100043, 17, 33}, TrialOrder{100043, 18, 25});
  TrialFactoring job(order, false, trial::make_cpu_engine);
  const Factors expected = by_brute_force(order);
  CHECK(!expected.empty());
  CHECK(TrialFactoring::factors_of(run_to_the_end(job, job.first_state(), random)) == expected);
}

TEST_CASE("every reference factor is found") {
  // A compiler cache may have made this file's path relative to the build folder.
  const auto here = (std::filesystem::path(LEHMER_PROGRAM).parent_path() / __FILE__).parent_path();
  std::ifstream table(here / "../data/tf-factors.tsv");
  const auto engine = trial::make_cpu_engine();
  int rows = 0;
  for (std::string line; std::getline(table, line);) {
    Exponent p = 0;
    std::string q;
    if (!(std::istringstream(line) >> p >> q)) continue;
    CAPTURE(line);
    CHECK(trial::finds_factor(*engine, trial::Arithmetic::kInteger, p, mpz_class(q), 512));
    ++rows;
  }
  CHECK(rows > 300);
  int level = trial::kLowestKnownLevel;
  for (const auto& known : trial::kKnownFactors) CHECK(mpz_class(known.q) >> level++ == 1);
  CHECK(level == trial::kMostBits);
}

TEST_CASE("an engine that errs is caught") {
  using Spoil = std::function<void(Findings&)>;
  const auto after = [](const Spoil& spoil) -> Meddler::Meddle {
    return [=](const Patch& patch, trial::Engine& cpu) {
      Findings findings = cpu.search(patch);
      spoil(findings);
      return findings;
    };
  };
  const auto shallow = [](Patch patch, trial::Engine& cpu) {
    const std::uint64_t tested = cpu.search(patch).tested;
    const std::uint64_t due = tested / (std::exchange(patch.report_mask, 0) + 1);
    patch.sieve_limit = trial::kFirstSievePrime;
    Findings findings = cpu.search(patch);
    findings.tested = tested;
    std::erase_if(findings.reports, [](const trial::Report& report) { return report.q % 13 != 0; });
    findings.reports.resize(due);
    return findings;
  };
  const std::pair<const char*, Meddler::Meddle> cases[] = {
      {"is wrong", after([](Findings& found) { found.reports.front().residue ^= 1 << 20; })},
      {"is wrong", after([](Findings& found) { found.reports.back().residue = 1; })},
      {"were sieved", after([](Findings& found) { found.sieved -= 32; })},
      {"the sieve left", after([](Findings& found) { found.tested -= found.tested / 10; })},
      {"chance cannot explain", after([](Findings& found) { found.reports.resize(found.reports.size() / 2); })},
      {"tested twice", after([](Findings& found) { found.reports.push_back(found.reports.front()); })},
      {"not asked for", after([](Findings& found) { found.reports.front().q += 2 * Uint128{136279841}; })},
      {"a multiple of one of its primes", shallow}};
  const TrialOrder order{136279841, 75, 76};
  const std::vector<std::uint32_t> classes = trial::live_classes(order.p);
  const Uint128 first = trial::rows_of(order).first + 1;
  for (const auto& [complaint, meddle] : cases) {
    Meddler engine(meddle);
    trial::Search search(engine, order);
    CHECK_THROWS_WITH(search.run(std::span(classes).first(1), {first, first + 40000}), ContainsSubstring(complaint));
  }
}

TEST_CASE("an engine that loses a tenth of its residues is caught over several patches, and stays caught") {
  Meddler engine([](const Patch& patch, trial::Engine& cpu) {
    Findings findings = cpu.search(patch);
    findings.reports.resize(findings.reports.size() * 9 / 10);
    return findings;
  });
  const TrialOrder order{136279841, 75, 76};
  const std::vector<std::uint32_t> classes = trial::live_classes(order.p);
  const Uint128 first = trial::rows_of(order).first;
  trial::Search search(engine, order);
  std::string verdicts;
  for (std::size_t i = 0; i < 20; ++i) {
    try {
      verdicts += search.run(std::span(classes).subspan(i, 1), {first, first + 10000}).empty() ? "-" : "F";
    } catch (const Fault&) {
      verdicts += "!";
    }
  }
  CHECK(verdicts.starts_with("--"));
  CHECK(verdicts.ends_with("!!!!!!!!"));
}

TEST_CASE("a shortfall of samples is not forgotten when a retry creates a new engine") {
  const auto drop_samples = [](const Patch& patch, trial::Engine& cpu) {
    Findings findings = cpu.search(patch);
    if (patch.report_mask != 0 && patch.p == 100003) findings.reports.resize(findings.reports.size() * 9 / 10);
    return findings;
  };
  TrialFactoring job({100003, 43, 44}, false, [&] { return std::make_unique<Meddler>(drop_samples); });
  const auto run_classes = [&] {
    for (std::size_t class_index = 0; class_index < 20; ++class_index) {
      job.release();
      job.restore(job.state_after(class_index, {}));
      job.advance(1);
    }
  };
  CHECK_THROWS_WITH(run_classes(), ContainsSubstring("samples have come in this run"));
}

TEST_CASE("a fault at any site of trial factoring is counted and repaired") {
  using enum FaultSite;
  const FaultSite site = GENERATE(kInputWord, kOutputWord, kParameters, kTable, kSkippedLaunch, kRepeatedLaunch);
  std::mt19937 random(seed());
  const TrialOrder order{397, 1, 26};
  const Factors expected = by_brute_force(order);
  for (int trial_index = 0; trial_index < 4; ++trial_index) {
    JobBench fixture("tf");
    fixture.policy.inject_fault = random() % trial::kLiveClasses;
    fixture.policy.fault_site = site;
    CAPTURE(get_site_name(site), *fixture.policy.inject_fault);
    TrialFactoring job(order, false, trial::make_cpu_engine);
    REQUIRE(fixture.complete(job) == Stage::kDone);
    CHECK(fixture.field<Result::Object>("errors") == Result::Object{{"checksum", std::uint64_t{1}}});
    CHECK(fixture.factors() == in_decimal(expected));
  }
}

TEST_CASE("a checksum mismatch in the self-test is retried on a new engine") {
  JobBench fixture("tf");
  int engine_count = 0;
  TrialFactoring job({1009, 10, 28}, false, [&] {
    auto engine = trial::make_cpu_engine();
    if (engine_count++ == 0) engine->inject_fault({FaultSite::kTable});
    return engine;
  });
  REQUIRE(fixture.complete(job) == Stage::kDone);
  CHECK(engine_count == 2);
  CHECK(fixture.field<Result::Object>("errors") == Result::Object{{"checksum", std::uint64_t{1}}});
  CHECK(fixture.factors() == JobBench::Texts{"3454817"});
}

TEST_CASE("a kernel that misses factors fails its self-test, and does no work") {
  const auto blind = [](const Patch& patch, trial::Engine& cpu) {
    Findings findings = cpu.search(patch);
    findings.tested -= std::erase_if(findings.reports, [](const trial::Report& report) { return report.residue == 1; });
    return findings;
  };
  TrialFactoring job({136279841, 75, 76}, false, [&] { return std::make_unique<Meddler>(blind); });
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THROWS_WITH(job.restore(job.first_state()), ContainsSubstring("failed its self-test: it missed the factor"));
  }
}

TEST_CASE("credit is GIMPS's") {
  CHECK(ghz_days({136279841, 75, 76}) == Approx(56.15).epsilon(0.001));
  CHECK(ghz_days({100000007, 61, 64}) == Approx(0.011160 * 1680e-8 * 16384 + 0.017832 * 1680e-8 * 98304));
}

TEST_CASE("mfaktc's checkpoint is written and read as mfaktc does") {
  const TrialFactoring job({100000007, 75, 76}, false, {});
  const auto format = mfaktc_format(job);
  const std::string example = "M100000007 75 76 4620 0.24: 12 0 0 5000 23F61778";
  CHECK(format->file_names() == std::vector<std::string>{"M100000007_75-76_4620.ckp"});
  Checkpoint read = format->decode(example);
  CHECK(job.classes().at(job.classes_done(read.state) - 1) == 9);  // The last live one up to 12.
  CHECK(format->decode(example + "\r\n") == read);
  ++read.state.iteration;
  CHECK(format->encode(read) == "M100000007 75 76 4620 0.24: 9 0 0 5000 A8A4C058");
  read.state.iteration = 1;
  CHECK(!format->encode(read));
  CHECK_THROWS_AS(mfaktc_format(TrialFactoring({100000007, 75, 77}, false, {}))->decode(example), DamagedCheckpoint);
}

TEST_CASE("mfaktc's checkpoint has the factors of finished classes, and survives any damage") {
  const TrialFactoring job({50804297, 67, 68}, false, {});
  const auto format = mfaktc_format(job);
  const mpz_class q("180620316395899877719");
  const auto before =
      static_cast<std::size_t>(std::ranges::find(job.classes(), trial::class_of(50804297, q)) - job.classes().begin());
  Checkpoint saved{job_name(job.order()), job.state_after(before, {q}), {}, {}};
  CHECK(TrialFactoring::factors_of(format->decode(*format->encode(saved)).state).empty());
  saved.state = job.state_after(before + 1, {q});
  const std::string clean = *format->encode(saved);
  CHECK(format->decode(clean) == saved);
  CHECK_THROWS_AS(job.check(job.state_after(5, {q + 2})), Fault);

  std::mt19937 random(seed());
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    // With a right CRC, so that the damage reaches the parser.
    const std::string text = mangled(clean.substr(0, clean.rfind(' ')), random);
    std::ostringstream file;
    file << text << ' ' << std::uppercase << std::hex << std::setw(8) << std::setfill('0') << checksum(text);
    try {
      const Snapshot state = format->decode(file.str()).state;
      job.check(state);
      CHECK(!job.is_finished(state));
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace lehmer::test
