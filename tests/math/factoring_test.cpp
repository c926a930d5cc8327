// What P-1 and ECM share: the multiplier of stage 1, the plan of stage 2, and the handling of divisors.
#include <algorithm>
#include <numeric>
#include <primesieve.hpp>
#include <random>
#include <vector>

#include "engine/mersenne.hpp"
#include "math/factors.hpp"
#include "math/smooth.hpp"
#include "math/stage_two_plan.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

/// The numbers that the products of some plans have reached.
class Coverage {
 public:
  explicit Coverage(const StageTwoRange& range) : range_(range), reached_(range.b2 + 1) {}

  /// Follows a plan until it has covered so much, and returns how many products that took.
  std::uint64_t follow(StageTwoPlan& plan, std::uint64_t goal) {
    std::uint64_t products = 0;
    bool sound = true;
    while (plan.covered() < goal) {
      const std::uint64_t m = plan.next_m();
      const GiantStep step = plan.next();
      sound = sound && step.m == m && m > 0 && plan.next_m() == m + 1;
      for (const std::uint32_t baby : step.babies) {
        const std::uint32_t j = plan.babies().at(baby);
        for (const std::uint64_t n : {m * plan.d() + j, m * plan.d() - j}) {
          if (n <= range_.b2) reached_[n] = true;
        }
      }
      products += step.babies.size();
    }
    CHECK(sound);
    return products;
  }

  [[nodiscard]] std::vector<std::uint64_t> missed(std::uint64_t bound) const {
    std::vector<std::uint64_t> primes;
    primesieve::generate_primes(range_.b1 + 1, bound, &primes);
    std::erase_if(primes, [&](std::uint64_t q) {
      for (std::uint64_t n = q; n <= range_.b2; n += q) {
        if (reached_[n]) return true;
      }
      return false;
    });
    return primes;
  }

 private:
  StageTwoRange range_;
  std::vector<bool> reached_;
};

TEST_CASE("the multiplier of stage 1 is the least common multiple of 1 to B1") {
  mpz_class multiple = 1;
  for (unsigned long b1 = 1; b1 <= 20'000; ++b1) {
    mpz_lcm_ui(multiple.get_mpz_t(), multiple.get_mpz_t(), b1);
    if (b1 < 130 || b1 % 2500 == 0) CHECK(smooth_multiplier(b1) == multiple);
  }
}

TEST_CASE("stage 2 covers every prime, however often its plan and its memory change") {
  std::mt19937_64 random(seed());
  const auto up_to_bits = [&](int bits) { return random() % (std::uint64_t{1} << random() % (bits + 1)); };
  for (int trial = 0; trial < 60; ++trial) {
    StageTwoRange range{.b1 = 2 + up_to_bits(14)};
    range.b2 = range.b1 + up_to_bits(17);
    if (trial == 0) range = {100'000, 500'000};
    CAPTURE(range.b1, range.b2);
    Coverage coverage(range);
    for (int stops = trial % 7 == 1 ? 0 : 5; range.start() < range.b2; --stops) {
      const std::uint64_t memory = 1 + up_to_bits(11);
      StageTwoCosts costs{.giant_step = 1.0 + up_to_bits(5), .odd_number = 0.1};
      if (random() % 3 != 0) costs.jump = 1;
      StageTwoPlan plan(range, choose_shape(range, memory, costs));
      CHECK(plan.babies().size() <= memory);
      CHECK(std::ranges::adjacent_find(plan.babies(), std::greater_equal()) == plan.babies().end());
      CHECK(std::ranges::all_of(plan.babies(), [&](std::uint32_t j) { return std::gcd(j, plan.d()) == 1; }));
      coverage.follow(plan, stops == 0 ? range.b2 : range.start() + random() % (range.b2 - range.start()));
      CHECK(plan.done() == (plan.covered() == range.b2));
      range.covered = plan.covered();
      CHECK(coverage.missed(range.bound_reached()).empty());
    }
    CHECK(coverage.missed(range.b2).empty());
  }
}

TEST_CASE("with enough memory nearly every prime is paired, at about the estimated cost") {
  const StageTwoRange range{50'000, 1'500'000};
  const StageTwoCosts costs{.giant_step = 2, .odd_number = 0, .jump = 0};
  const StageTwoShape shape = choose_shape(range, 1000, costs);
  StageTwoPlan plan(range, shape);
  const std::uint64_t first = plan.next_m();
  Coverage coverage(range);
  const auto products = static_cast<double>(coverage.follow(plan, range.b2));
  CHECK(coverage.missed(range.b2).empty());
  CHECK(products < 0.54 * static_cast<double>(primesieve::count_primes(range.b1, range.b2)));
  CHECK(products + costs.giant_step * static_cast<double>(plan.next_m() - first) == Approx(shape.cost).epsilon(0.05));
}

TEST_CASE("only proper divisors are confirmed") {
  for (const long d : {-23, 0, 1, 2, 23, 47, 89, 2046, 2047, 4094}) {
    CAPTURE(d);
    CHECK(is_proper_divisor(d, 2047) == (d == 23 || d == 89));
    CHECK(is_proper_mersenne_divisor(d, 11) == (d == 23 || d == 89));
  }
  CHECK(is_proper_mersenne_divisor(mpz_class("64262023024984019615711"), 86001449));
}

TEST_CASE("a divisor is split into primes where that is cheap") {
  using Factors = std::vector<mpz_class>;
  const Factors expected = GENERATE(Factors{}, Factors{2, 2, 3, 65537}, Factors{233, 1103, 2089},
                                    Factors{65537, 65539, 65543}, Factors{1000003, 1000003, 1000003},
                                    Factors{193707721, 761838257287}, Factors{13572264529177, mersenne(127)});
  CHECK(split_into_primes(std::reduce(expected.begin(), expected.end(), mpz_class(1),
                                      [](const mpz_class& a, const mpz_class& b) -> mpz_class { return a * b; })) ==
        expected);
}

TEST_CASE("what is too hard to split stays whole") {
  const mpz_class hard = mersenne(1279) * mersenne(2203);
  CHECK(split_into_primes(7 * hard) == std::vector<mpz_class>{7, hard});
}

}  // namespace
}  // namespace lehmer::test
