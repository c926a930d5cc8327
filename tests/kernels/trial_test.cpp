// Trial factoring's arithmetic at the edges of its bounds, and its kernels on the emulated card, against GMP.
#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "emulator/machine.hpp"
#include "math/trial_factors.hpp"
#include "support/catch.hpp"
#include "trial/fp64_probe.hpp"
#include "trial/searcher.hpp"

namespace lehmer::test {
namespace {

using gpu::trial::NarrowPower;
using gpu::trial::WidePower;
using trial::Arithmetic;
using trial::IntegerPower;
using trial::to_integer;
using trial::Uint128;
using trial::Words;

mpz_class two_to(int bits) { return mpz_class(1) << bits; }

mpz_class modulo(mpz_class x, const mpz_class& q) {
  mpz_mod(x.get_mpz_t(), x.get_mpz_t(), q.get_mpz_t());
  return x;
}

mpz_class power_of_two(const mpz_class& exponent, const mpz_class& q) {
  mpz_class x = 2;
  mpz_powm(x.get_mpz_t(), x.get_mpz_t(), exponent.get_mpz_t(), q.get_mpz_t());
  return x;
}

Words words_of(const mpz_class& x) { return Words::of(trial::to_uint128(modulo(x, two_to(96)))); }
mpz_class signed_value(Words x) { return to_integer(x.value()) - (x.w2 >> 31 == 0 ? 0 : two_to(96)); }

/// What an engine may report of a residue.
bool is_low_word_of(std::uint32_t reported, const mpz_class& residue, const mpz_class& q) {
  return reported == words_of(residue).w0 || (residue != 1 && reported == words_of(residue - q).w0);
}

/// Numbers with long runs of ones and zeros, which make carries and round worst.
class Awkward {
 public:
  Awkward() {
    gmp_randinit_default(state_);
    gmp_randseed_ui(state_, seed());
  }
  Awkward(const Awkward&) = delete;
  Awkward& operator=(const Awkward&) = delete;
  ~Awkward() { gmp_randclear(state_); }

  std::uint64_t below(std::uint64_t limit) { return gmp_urandomm_ui(state_, limit); }

  /// Of up to so many bits.
  mpz_class bits(int count) {
    mpz_class x;
    (below(4) == 0 ? mpz_urandomb : mpz_rrandomb)(x.get_mpz_t(), state_, count + 1);
    return x % two_to(count);
  }
  mpz_class modulus(int level) { return two_to(level) | bits(level) | 1; }

 private:
  gmp_randstate_t state_;
};

template <class Power>
std::uint32_t residue_by(std::uint32_t p, int level, const mpz_class& q) {
  const auto plan = Power::plan(p, level);
  Power power[] = {{plan, words_of(q)}};
  trial::follow(plan.chain, power);
  return power[0].finish();
}

std::uint32_t residue_by(Arithmetic arithmetic, std::uint32_t p, int level, const mpz_class& q) {
  if (arithmetic == Arithmetic::kNarrow) return residue_by<NarrowPower>(p, level, q);
  return arithmetic == Arithmetic::kWide ? residue_by<WidePower>(p, level, q) : residue_by<IntegerPower>(p, level, q);
}

/// Steps from the largest values that the proof allows must be right, and stay within them.
template <class Power>
void check_steps(int level, int thousandths, const mpz_class& extra) {
  Awkward random;
  for (int i = 0; i < 8000; ++i) {
    // A row may begin a little below its level.
    const mpz_class q = i % 16 == 0 ? mpz_class(two_to(level) - (random.bits(46) | 1)) : random.modulus(level);
    const mpz_class bound = q * thousandths / 1000 + extra;
    mpz_class x = i % 4 == 0 ? random.bits(level - 1) : mpz_class(bound - two_to(48) - random.bits(level - 8));
    // The low limb of either arithmetic is then near one of its ends.
    if (i % 2 == 1) x = (x >> 47 << 47) + random.bits(47);
    if (random.below(2) == 0) x = -x;
    Power once(Power::plan(trial::kLeastExponent, level), words_of(q));
    once.set(words_of(x));
    Power twice = once;
    once.template square<1>();
    twice.template square<2>();
    const mpz_class y = signed_value(once.value());
    const mpz_class z = signed_value(twice.value());
    if ((x * x - y) % q != 0 || (2 * x * x - z) % q != 0 || abs(y) > bound || abs(z) > bound) {
      FAIL("x = " << x.get_str() << ", q = " << q.get_str());
    }
  }
  SUCCEED();
}

TEST_CASE("a step in doubles is exact at the edges of its bounds") {
  for (const int level : {64, 65, 79, 80}) check_steps<NarrowPower>(level, 501, 5 * two_to(61));
  for (const int level : {64, 93, 94}) check_steps<WidePower>(level, 750, 0);
}

TEST_CASE("each arithmetic agrees with GMP at every level, on awkward exponents and moduli") {
  Awkward random;
  for (const trial::ArithmeticFacts& facts : trial::kArithmetics) {
    for (int level = std::max(facts.from_bits, 9); level < facts.to_bits; ++level) {
      for (int i = 0; i < 150; ++i) {
        const auto p = static_cast<std::uint32_t>(random.modulus(8 + i % 24).get_ui());
        const mpz_class q = random.modulus(level);
        if (!is_low_word_of(residue_by(facts.arithmetic, p, level, q), power_of_two(mpz_class(p) * facts.sign, q), q)) {
          FAIL(facts.name << ": p = " << p << ", q = " << q.get_str());
        }
      }
      if (level < trial::kLowestKnownLevel) continue;
      const auto [p, q] = trial::kKnownFactors[level - trial::kLowestKnownLevel];
      CHECK(residue_by(facts.arithmetic, p, level, mpz_class(q)) == 1);
    }
  }
}

TEST_CASE("just above 2^64, a residue of 1 does not come out as q + 1") {
  Awkward random;
  int cases = 0;
  for (int i = 0; i < 3000; ++i) {
    // Modulo a prime 8n + 7, 2 has a square root, and that is the value before the last step if 2 x^2 = 1.
    mpz_class q = two_to(64) + random.bits(60);
    mpz_nextprime(q.get_mpz_t(), q.get_mpz_t());
    if (q % 8 != 7) continue;
    const mpz_class root = power_of_two(-(q + 1) / 4, q);
    for (const mpz_class& x : {root, mpz_class(root - q), mpz_class(-root), mpz_class(q - root)}) {
      NarrowPower power(NarrowPower::plan(trial::kLeastExponent, 64), words_of(q));
      power.set(words_of(x));
      cases += power.finish() == 1 ? 1 : -1000000;
    }
  }
  CHECK(cases > 1000);
}

/// Small segments, so that a few thousand rows have several, and primes of every kind.
gpu::trial::Searcher small_searcher(bool drives_display = false) {
  gpu::Card card = gpu::cards().front();
  card.drives_display = drives_display;
  card.multiprocessors = 1;
  gpu::trial::Tuning tuning = gpu::trial::Tuning::of(card);
  tuning.segment_words = 50;
  tuning.warp_limit = 400;
  return {card, tuning};
}

TEST_CASE("the sieve leaves exactly the candidates with no small divisor, and each has its residue") {
  emulator::seed_machine(seed());
  std::mt19937 random(seed());
  const bool drives_display = GENERATE(false, true);
  gpu::trial::Searcher card = small_searcher(drives_display);
  const auto cpu = trial::make_cpu_engine();
  struct Case {
    Exponent p;
    int level;
    Arithmetic arithmetic;
    std::uint32_t limit;
  };
  for (const auto [p, level, arithmetic, limit] :
       {Case{257, 36, Arithmetic::kInteger, 256}, Case{1009, 94, Arithmetic::kInteger, 5000},
        Case{136279841, 76, Arithmetic::kNarrow, 20000}, Case{136279841, 64, Arithmetic::kNarrow, 300},
        Case{4294967291, 94, Arithmetic::kWide, 3000}}) {
    const std::vector<std::uint32_t> classes = trial::live_classes(p);
    trial::Patch patch{.p = p,
                       .classes = std::span(classes).subspan(random() % 959, 2),
                       .first_row = (Uint128{1} << level) / trial::row_step(p) + random() % 9999,
                       .rows = drives_display ? 3200 : 1 + random() % 4000,
                       .level = level,
                       .arithmetic = arithmetic,
                       .sieve_limit = limit,
                       .report_mask = 0};
    CAPTURE(p, level, patch.rows);
    const mpz_class small_primes = primorial(mpz_class(limit - 1));
    std::vector<mpz_class> expected;
    for (const std::uint32_t class_number : patch.classes) {
      for (std::uint64_t row = 0; row < patch.rows; ++row) {
        const mpz_class q = (to_integer(patch.first_row + row) * 4620 + class_number) * 2 * p + 1;
        if (gcd(small_primes, q) == 1) expected.push_back(q);
      }
    }
    std::ranges::sort(expected);

    for (trial::Engine* engine : {static_cast<trial::Engine*>(&card), cpu.get()}) {
      if (engine == cpu.get()) patch.arithmetic = Arithmetic::kInteger;
      const trial::Findings findings = engine->search(patch);
      std::vector<mpz_class> right;
      for (const trial::Report& report : findings.reports) {
        const mpz_class q = to_integer(report.q);
        const mpz_class residue = power_of_two(mpz_class(p) * facts_of(patch.arithmetic).sign, q);
        if (is_low_word_of(report.residue, residue, q)) right.push_back(q);
      }
      std::ranges::sort(right);
      CHECK((right == expected));
      CHECK(findings.tested == expected.size());
      CHECK(findings.sieved == 2 * patch.rows);
    }
  }
}

TEST_CASE("a fault at any site of the trial factoring kernels fails a checksum") {
  using enum FaultSite;
  emulator::seed_machine(seed());
  std::mt19937 random(seed());
  const FaultSite site = GENERATE(kInputWord, kOutputWord, kParameters, kTable, kImportedResidue, kExportedResidue,
                                  kSkippedLaunch, kRepeatedLaunch);
  constexpr Exponent kP = 136279841;
  constexpr int kLevel = 76;
  const std::vector<std::uint32_t> classes = trial::live_classes(kP);
  for (int trial_index = 0; trial_index < 12; ++trial_index) {
    // With a display, the 4 blocks take 2 launches.
    gpu::trial::Searcher searcher = small_searcher(/*drives_display=*/trial_index % 2 == 0);
    const trial::Patch patch{.p = kP,
                             .classes = std::span(classes).subspan(random() % 959, 2),
                             .first_row = (Uint128{1} << kLevel) / trial::row_step(kP) + 1,
                             .rows = 1700,
                             .level = kLevel,
                             .arithmetic = trial::kArithmetics[trial_index % 3].arithmetic,
                             .sieve_limit = 1000,
                             .report_mask = 15};
    int injection_count = 0;
    const FaultInjection injection{site, random(), [&] { ++injection_count; }};
    CAPTURE(get_site_name(site), trial_index, injection.seed);
    if (trial_index == 0) CHECK_FALSE(searcher.search(patch).reports.empty());
    searcher.inject_fault(injection);
    CHECK_THROWS_WITH(searcher.search(patch), Catch::Matchers::ContainsSubstring("has checksum"));
    CHECK(injection_count == 1);
  }
}

TEST_CASE("each kernel finds a factor at the ends of its range, in a segment of the size that ships") {
  const auto engine = gpu::make_trial_engine(gpu::cards().front());
  for (const trial::ArithmeticFacts& facts : trial::kArithmetics) {
    for (const int level : {std::max(facts.from_bits, 60), facts.to_bits - 1}) {
      const auto [p, factor] = trial::kKnownFactors[level - trial::kLowestKnownLevel];
      const Uint128 q = trial::to_uint128(mpz_class(factor));
      const std::uint32_t classes[] = {static_cast<std::uint32_t>(q / 2 / p % trial::kClasses)};
      const std::uint64_t rows = facts.arithmetic == Arithmetic::kNarrow && level == 80 ? 600000 : 5000;
      const trial::Findings findings =
          engine->search({p, classes, q / trial::row_step(p) - (rows - 1), rows, level, facts.arithmetic, 1 << 16});
      CAPTURE(facts.name, level);
      CHECK(std::ranges::any_of(findings.reports,
                                [&](const trial::Report& report) { return report.q == q && report.residue == 1; }));
    }
  }
}

TEST_CASE("the FP64 probe reports a finite throughput") {
  const double throughput = gpu::trial::measure_fp64_throughput();
  CHECK((throughput > 0 && throughput < gpu::trial::Fp64Probe::kFmaCount));
}

TEST_CASE("the measured FP64 throughput selects the kernel, whatever the GPU's name, and segments fit every GPU") {
  gpu::Card card = gpu::cards().front();
  card.name = GENERATE("NVIDIA H800", "NVIDIA H20 MIG 1g.12gb", "NVIDIA H200");
  const auto select_arithmetic = [&](double fp64_throughput, int level) {
    gpu::trial::Tuning tuning = gpu::trial::Tuning::of(card);
    tuning.fp64_throughput = fp64_throughput;
    return gpu::trial::Searcher(card, tuning).best_arithmetic(level);
  };
  CHECK(select_arithmetic(64, 63) == Arithmetic::kInteger);
  CHECK(select_arithmetic(64, 64) == Arithmetic::kNarrow);
  CHECK(select_arithmetic(32, 80) == Arithmetic::kNarrow);
  CHECK(select_arithmetic(64, 81) == Arithmetic::kWide);
  CHECK(select_arithmetic(2, 76) == Arithmetic::kInteger);
  for (const std::uint64_t kilobytes : {64, 99, 163, 227}) {
    card.shared_bytes_per_block = kilobytes << 10;
    CHECK(2 * (gpu::trial::Tuning::of(card).segment_words * 4 + 2048) <= card.shared_bytes_per_block);
  }
}

}  // namespace
}  // namespace lehmer::test
