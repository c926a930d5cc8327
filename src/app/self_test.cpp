// Each case makes an engine of its own, and a failure does not end the test: which cases fail says much about why.
#include "app/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <utility>

#include "app/chosen_engines.hpp"
#include "app/known_residues.hpp"
#include "engine/cpu_engine.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "work/pacer.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using gpu::Method;

constexpr Exponent kSmallPrime = 521;
/// Enough for a whole recorded batch and a part of one.
constexpr std::uint64_t kChain = 150;
constexpr std::uint64_t kIterationsAtOnce = 250;
/// Holds the 100-million-digit exponents, and fits a small card's memory.
constexpr std::uint32_t kLongestSurveyed = 20 << 20;
constexpr Exponent kLargestOnCpu = 100'000;

/// Uses every operation, so that each has its effect on the values returned. These are congruent modulo 2^q - 1 on all
/// engines whose exponents are multiples of q. `rest` is called after each chain.
std::vector<mpz_class> exercise(Engine& engine, const mpz_class& first, const mpz_class& second, std::uint64_t shift,
                                const std::function<void()>& rest) {
  const Exponent p = engine.exponent();
  const auto x = engine.new_residue();
  const auto y = engine.new_residue();
  const auto z = engine.new_residue();
  const auto s = engine.new_spectrum();
  const auto t = engine.new_spectrum();
  std::vector<bool> bits(kChain);
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = i % 3 != 1;

  engine.load(*x, first % mersenne(p));
  engine.load(*y, second % mersenne(p));
  engine.square_unverified(*x, kChain);
  rest();
  engine.square_lucas(*x, kChain, static_cast<Exponent>(shift % p));
  rest();
  engine.square_lucas_with_product(*x, *y, kChain, static_cast<Exponent>(shift % p));
  rest();
  engine.square_and_triple(*y, bits);
  rest();
  engine.prepare(*t, *y);
  engine.copy(*z, *x);
  engine.prepare_and_multiply(*s, *z, *t);
  engine.multiply(*z, *t);
  engine.multiply_by_difference(*z, *s, *t);
  engine.add(*x, *z);
  engine.subtract(*y, *z);
  engine.square(*y, 1);
  return {engine.read(*x).get() % mersenne(kSmallPrime), engine.read(*y).get() % mersenne(kSmallPrime)};
}

/// The pieces of a variant's name, which stand for its passes.
std::vector<std::string> passes_of(const std::string& variant) {
  std::vector<std::string> passes(1);
  for (const char letter : variant) {
    if (letter == ':' || letter == 'x') {
      passes.emplace_back();
    } else {
      passes.back() += letter;
    }
  }
  return passes;
}

class SelfTester {
 public:
  SelfTester(bool thorough, const RunContext& context, const GpuDoor& door)
      : thorough_(thorough), context_(context), door_(door) {}

  void test_cpu() {
    for (const KnownResidue& known : kKnownResidues) {
      if (known.exponent > (thorough_ ? 3 : 1) * kLargestOnCpu) continue;
      run_case([&] { return make_cpu_engine(known.exponent); }, [&](Engine& engine) { return iterate(engine, known); });
    }
  }

  void test_gpu(const gpu::Card& card, Method method) {
    drives_display_ = card.drives_display;
    for (const Transform& transform : transforms(card, method)) {
      const Exponent p = test_exponent(transform);
      run_case_if_it_fits(
          p, transform.length, [&] { return door_.make_engine(card, method, p, transform.length, transform.variant); },
          [&](Engine& engine) { return operate(engine, transform.variant); });
    }
    for (const KnownResidue& known : kKnownResidues) {
      const std::vector<std::uint32_t> safe = door_.safe_lengths(card, method, known.exponent);
      if (safe.empty() || !(thorough_ || known.quick)) continue;
      run_case_if_it_fits(
          known.exponent, safe.front(),
          [&] { return door_.make_engine(card, method, known.exponent, safe.front(), {}); },
          [&](Engine& engine) { return iterate(engine, known); });
    }
  }

  void conclude() const {
    if (failures_ > 0)
      throw std::runtime_error(fmt::format("the self-test failed in {} of {} cases", failures_, cases_));
    if (context_.stop) return context_.observer.note("The self-test was stopped before its end.");
    if (cases_ == 0) throw std::runtime_error("the self-test found nothing that this engine can run on this card");
    context_.observer.note(
        fmt::format("The self-test passed all {} cases{}.", cases_,
                    skipped_ > 0 ? fmt::format(" that fit the card's memory, and skipped {}", skipped_) : ""));
  }

 private:
  struct Outcome {
    std::string what;
    bool right = false;
  };

  /// The shortest transform with each pass. The cufft engine has the same kernels at any length, and cuFFT has others
  /// for each small prime, so it gets a length with each.
  [[nodiscard]] std::vector<Transform> transforms(const gpu::Card& card, Method method) const {
    std::vector<Transform> chosen;
    std::set<std::string> covered;
    for (const std::uint32_t length : door_.lengths(card, method)) {
      if (length < kWordsPerK) continue;  // Too short for a multiple of the small prime to come near its limit.
      bool survey = thorough_ && method == Method::kFused && length <= kLongestSurveyed;
      for (const std::string& variant : door_.variants(card, method, length)) {
        std::vector<std::string> passes = passes_of(variant);
        if (method == Method::kCufft) passes = {std::to_string(std::gcd(length, 3U * 5 * 7 * 11 * 13))};
        const std::size_t before = covered.size();
        covered.insert(passes.begin(), passes.end());
        if (std::exchange(survey, false) || covered.size() > before) chosen.push_back({method, length, variant});
      }
    }
    return chosen;
  }

  /// Near the safe limit, less half a bit a word for the products of sums.
  [[nodiscard]] Exponent test_exponent(const Transform& transform) const {
    const Exponent limit = door_.largest_safe_exponent(transform.method, transform.length) - transform.length / 2;
    Exponent multiple = limit / kSmallPrime;
    while (std::gcd(multiple, transform.length) != 1) --multiple;
    return multiple * kSmallPrime;
  }

  Outcome operate(Engine& engine, const std::string& variant) {
    gmp_randclass bits(gmp_randinit_default);
    bits.seed(random_());
    const mpz_class first = bits.get_z_bits(engine.exponent());
    const mpz_class second = bits.get_z_bits(engine.exponent());
    const std::uint64_t shift = random_();
    const std::vector<mpz_class> values = exercise(engine, first, second, shift, [&] {
      if (drives_display_) sync(engine);
    });
    sync(engine);
    return {fmt::format("Operations as {}", variant),
            values == exercise(*make_cpu_engine(kSmallPrime), first, second, shift, [] {})};
  }

  Outcome iterate(Engine& engine, const KnownResidue& known) {
    const Exponent p = known.exponent;
    const auto s = engine.new_residue();
    std::uint64_t shift = random_() % p;
    engine.load(*s, times_power_of_two(4, shift, p));
    Pacer pacer;
    for (std::uint64_t left = kKnownIterations; left > 0 && !context_.stop;) {
      const std::uint64_t count = std::min({left, kIterationsAtOnce, drives_display_ ? pacer.step_size() : left});
      const Seconds began = door_.now();
      engine.square_lucas(*s, count, static_cast<Exponent>(shift));
      for (std::uint64_t i = 0; i < count; ++i) shift = 2 * shift % p;
      sync(engine);
      pacer.record(count, door_.now() - began, kDisplayStepTime);
      left -= count;
    }
    const std::uint64_t found = res64(times_power_of_two(engine.read(*s).get(), p - shift, p));
    sync(engine);
    return {fmt::format("M{} res64 {}", p, res64_text(found)), found == known.res64};
  }

  void sync(Engine& engine) {
    const DeviceWatch watch;  // Each wait has its own time: a slow card needs many minutes for a whole case.
    const Health health = engine.sync();
    health_.invalid |= health.invalid || !(health.max_roundoff <= RunPolicy().roundoff_limit);
    health_.checksum_mismatch |= health.checksum_mismatch;
    health_.max_roundoff = std::max(health_.max_roundoff, health.max_roundoff);
  }

  using Make = std::function<std::unique_ptr<Engine>()>;
  using Trial = std::function<Outcome(Engine&)>;

  void run_case_if_it_fits(Exponent p, std::uint32_t length, const Make& make, const Trial& work) {
    try {
      run_case(make, work);
    } catch (const OutOfMemory& error) {
      ++skipped_;
      context_.observer.note(fmt::format("M{} at length {} is skipped: {}.", p, length_text(length), error.what()));
    }
  }

  void run_case(const Make& make, const Trial& work) {
    if (context_.stop) return;
    const DeviceWatch watch;
    health_ = {};
    const std::unique_ptr<Engine> engine = make();
    Outcome outcome;
    try {
      outcome = work(*engine);
    } catch (const Fault& fault) {
      outcome = {fmt::format("M{} ({})", engine->exponent(), fault.what()), false};
    }
    if (context_.stop) return;
    ++cases_;
    const std::string line =
        fmt::format("{} on {}, round-off {:.4f}", outcome.what,
                    engine_text({std::string(engine->name()), engine->length()}), health_.max_roundoff);
    if (outcome.right && !health_.invalid && !health_.checksum_mismatch) return context_.observer.note(line + ": ok.");
    ++failures_;
    const char* const reason = health_.invalid ? "the round-off is too high" : "a checksum is wrong";
    context_.observer.warn(fmt::format("{}: FAILED, {}.", line, outcome.right ? reason : "the value is wrong"));
  }

  bool thorough_;
  const RunContext& context_;
  const GpuDoor& door_;
  std::mt19937_64 random_{std::random_device()()};
  Health health_;  ///< Of the case in hand.
  bool drives_display_ = false;
  int cases_ = 0;
  int skipped_ = 0;
  int failures_ = 0;
};

}  // namespace

void run_self_test(bool thorough, const EngineRequest& request, const RunContext& context, const GpuDoor& door) {
  SelfTester tester(thorough, context, door);
  if (request.kind == EngineKind::kCpu) {
    tester.test_cpu();
  } else {
    const gpu::Card card = choose_card(request.device, door);
    context.observer.note(card_text(card) + ".");
    if (request.kind != EngineKind::kCufft) tester.test_gpu(card, Method::kFused);
    if (request.kind != EngineKind::kFused) tester.test_gpu(card, Method::kCufft);
  }
  tester.conclude();
}

}  // namespace lehmer
