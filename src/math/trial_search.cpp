// Cuts rows into patches of one bit level each, and judges what the engine says of them.
#include "math/trial_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "engine/bits.hpp"
#include "engine/fault.hpp"
#include "math/factors.hpp"
#include "math/trial_factors.hpp"

namespace lehmer::trial {
namespace {

/// A patch should report from so many candidates to twice as many.
constexpr double kSamples = 768;
/// GMP does up to so many of them again.
constexpr std::size_t kRecheckedSamples = 96;
/// Below this level, candidates are too small to behave like random numbers.
constexpr int kLeastRandomLevel = 32;
/// So many are also divided by all the sieve's primes, which costs far more.
constexpr std::size_t kSieveSamples = 4;
constexpr double kSampleTolerance = 0.002;
constexpr int kSelfTestMargin = 2;
constexpr std::uint64_t kSelfTestReach = 4096;

template <class... Figures>
[[noreturn]] void reject(fmt::format_string<Figures...> text, Figures&&... figures) {
  throw Fault(FaultKind::kStrongCheck, fmt::format(text, std::forward<Figures>(figures)...));
}

/// The row of the first number from 2^bits on that has the form of a candidate.
Uint128 row_at(Exponent p, int bits) { return ((Uint128{1} << bits) + Uint128{2} * p - 2) / row_step(p); }

Uint128 k_of(Exponent p, Uint128 q) { return (q - 1) / 2 / p; }

bool holds(const Patch& patch, Uint128 q) {
  const Uint128 row = k_of(patch.p, q) / kClasses;
  const auto class_number = static_cast<std::uint32_t>(k_of(patch.p, q) % kClasses);
  return row >= patch.first_row && row - patch.first_row < patch.rows && q == candidate(patch.p, row, class_number) &&
         std::ranges::binary_search(patch.classes, class_number);
}

/// By how much, as a share, the survivors may differ from the product over the sieve's primes, chance apart. Buchstab's
/// function is within 0.6% of its limit once the candidates exceed the cube of the sieve's, and within 0.12% from the
/// power 3.5. Small candidates stray further.
double density_tolerance(const Patch& patch) {
  if (patch.level < kLeastRandomLevel) return INFINITY;
  return patch.level >= 64 && patch.level >= 3.5 * std::log2(patch.sieve_limit) ? 0.003 : 0.03;
}

/// Chance strays so far less than once in 10^14 times. The tolerance is a share, on top of that.
bool is_far(double count, double expected, double tolerance) {
  return std::abs(count - expected) > tolerance * expected + 8 * std::sqrt(expected) + 8;
}

void check_counts(const Patch& patch, const Findings& findings, double expected) {
  if (const std::uint64_t size = patch.rows * patch.classes.size(); findings.sieved != size) {
    reject("{} candidates were sieved, not {}", findings.sieved, size);
  }
  if (is_far(static_cast<double>(findings.tested), expected, density_tolerance(patch))) {
    reject("the sieve left {} candidates, and should leave about {:.0f}", findings.tested, expected);
  }
}

/// Tells whether q divides 2^p - 1.
bool check_residue(const Patch& patch, const mpz_class& q, std::uint32_t reported) {
  const mpz_class power = mpz_class(patch.p) * facts_of(patch.arithmetic).sign;
  mpz_class residue = 2;
  mpz_powm(residue.get_mpz_t(), residue.get_mpz_t(), power.get_mpz_t(), q.get_mpz_t());
  const bool negative = reported == low_word(residue.get_ui() - q.get_ui()) && residue != 1;
  if (reported != low_word(residue.get_ui()) && !negative) reject("the residue modulo {} is wrong", q.get_str());
  return residue == 1;
}

}  // namespace

Rows rows_of(const TrialOrder& order) {
  const Uint128 end = k_of(order.p, Uint128{1} << order.to_bits) / kClasses + 1;
  return {std::min(row_at(order.p, order.from_bits), end - 1), end};
}

int level_of(const mpz_class& q) { return static_cast<int>(bit_length(q)) - 1; }

std::uint32_t class_of(Exponent p, const mpz_class& q) {
  return static_cast<std::uint32_t>(k_of(p, to_uint128(q)) % kClasses);
}

Search::Search(Engine& engine, const TrialOrder& order, std::optional<Arithmetic> arithmetic,
               SampleTotals sample_totals)
    : engine_(engine), order_(order), arithmetic_(arithmetic), sample_totals_(sample_totals) {
  // A prime that is much longer than a class seldom strikes it.
  const auto rows = static_cast<double>(rows_of(order).count());
  deepest_sieve_ = std::min(engine.best_sieve_limit(rows * kLiveClasses), 2 * rows);
}

Arithmetic Search::arithmetic_at(int level) const { return arithmetic_.value_or(engine_.best_arithmetic(level)); }

/// No more than the cube root of any candidate, so that none is a sieve prime, and the survivors can be foretold.
std::uint32_t Search::sieve_limit(Uint128 first_row) const {
  const double root = std::cbrt(static_cast<double>(candidate(order_.p, first_row, 0)));
  const double limit = root < deepest_sieve_ ? std::exp2(std::floor(std::log2(root))) : deepest_sieve_;
  return std::max(static_cast<std::uint32_t>(limit), kShallowestSieve);
}

const Search::Sieve& Search::sieve_to(std::uint32_t limit) {
  const auto [place, fresh] = sieves_.try_emplace(limit);
  Sieve& sieve = place->second;
  if (fresh) {
    for (const std::uint32_t prime : sieve_primes(order_.p, limit)) sieve.density *= 1 - 1.0 / prime;
    sieve.product = primorial(mpz_class(limit - 1));
  }
  return sieve;
}

Factors Search::run(std::span<const std::uint32_t> classes, Rows rows) {
  Factors factors;
  // From the top, so that the first patch has the tables made for all. A row goes with the highest level in it.
  for (int level = order_.to_bits - 1; level >= order_.from_bits && rows.end > rows.first; --level) {
    const Uint128 first = level == order_.from_bits ? rows.first : std::max(rows.first, row_at(order_.p, level));
    if (first >= rows.end) continue;
    search({.p = order_.p,
            .classes = classes,
            .first_row = first,
            .rows = static_cast<std::uint64_t>(std::exchange(rows.end, first) - first),
            .level = level,
            .arithmetic = arithmetic_at(level),
            .sieve_limit = sieve_limit(first)},
           factors);
  }
  return factors;
}

/// A residue that is stuck, as at 0, is never a sample, and shows only in their number. A small loss shows only in the
/// sum over many patches. That sum is never forgiven, so that such a card ends the run.
void Search::count_samples(const Patch& patch, const Findings& findings) {
  const std::size_t count = findings.reports.size();
  const double due = static_cast<double>(findings.tested) / (patch.report_mask + 1.0);
  const bool random = patch.level >= kLeastRandomLevel;
  if (count >= kMostReports || (patch.report_mask == 0 ? count != findings.tested
                                                       : is_far(static_cast<double>(count), due, random ? 0 : 0.25))) {
    reject("{} of {} residues were reported as samples, which chance cannot explain", count, findings.tested);
  }
  if (!random || patch.report_mask == 0) return;
  auto& [reported, expected] = sample_totals_;
  reported += static_cast<double>(count);
  expected += due;
  if (is_far(reported, expected, kSampleTolerance)) {
    reject("{:.0f} samples have come in this run, and about {:.0f} should have", reported, expected);
  }
}

void Search::search(Patch patch, Factors& factors) {
  const Sieve& sieve = sieve_to(patch.sieve_limit);
  const double expected = sieve.density * static_cast<double>(patch.rows * patch.classes.size());
  const auto one_in = std::bit_floor(static_cast<std::uint64_t>(std::clamp(expected / kSamples, 1.0, 0x1p32)));
  patch.report_mask = low_word(one_in - 1);

  Findings findings = engine_.search(patch);
  check_counts(patch, findings, expected);
  count_samples(patch, findings);
  std::ranges::sort(findings.reports, {}, &Report::q);
  if (std::ranges::adjacent_find(findings.reports, {}, &Report::q) != findings.reports.end()) {
    reject("a candidate was tested twice");
  }

  mpz_class survivors = 1;
  const auto is_among = [&](std::size_t i, std::size_t few) { return i % (findings.reports.size() / few + 1) == 0; };
  for (std::size_t i = 0; i < findings.reports.size(); ++i) {
    const Report& report = findings.reports[i];
    if (!holds(patch, report.q)) reject("{} was tested, which was not asked for", to_integer(report.q).get_str());
    if (report.q == 1 || report.q >> order_.from_bits == 0 || report.q >> order_.to_bits != 0) continue;
    if (is_among(i, kSieveSamples)) survivors *= to_integer(report.q);
    if (report.residue != 1 && !is_among(i, kRecheckedSamples)) continue;
    const mpz_class q = to_integer(report.q);
    // A composite divisor is made of smaller factors, and whether it passes the sieve depends on the engine.
    if (check_residue(patch, q, report.residue) && is_probable_prime(q)) factors.push_back(q);
  }
  if (gcd(sieve.product, survivors) != 1) reject("the sieve left a multiple of one of its primes");
  tested_ += findings.tested;
}

void Search::test_self() const {
  std::map<Arithmetic, int> tested_below;
  for (int level = order_.from_bits; level < order_.to_bits; ++level) {
    const ArithmeticFacts& facts = facts_of(arithmetic_at(level));
    int& next = tested_below[facts.arithmetic];
    const int end = std::min(std::max(level, kLowestKnownLevel) + kSelfTestMargin + 1, facts.to_bits);
    for (next = std::max({next, level - kSelfTestMargin, kLowestKnownLevel, facts.from_bits}); next < end; ++next) {
      const auto [p, q] = kKnownFactors[next - kLowestKnownLevel];
      std::string flaw = fmt::format("it missed the factor {} of M{}", q, p);
      try {
        if (finds_factor(engine_, facts.arithmetic, p, mpz_class(q), kSelfTestReach)) continue;
      } catch (const Fault& fault) {
        if (fault.kind() == FaultKind::kChecksum) throw;
        flaw = fault.what();
      }
      throw std::runtime_error(fmt::format("the {} kernel of trial factoring failed its self-test: {}",
                                           engine_.name(facts.arithmetic), flaw));
    }
  }
}

bool finds_factor(Engine& engine, Arithmetic arithmetic, Exponent p, const mpz_class& q, std::uint64_t reach) {
  const int level = level_of(q);
  const TrialOrder order{p, level, level + 1};
  Search search(engine, order, arithmetic);
  search.deepest_sieve_ = static_cast<double>(reach);
  // The factor's place among the rows varies with it.
  const Uint128 row = k_of(p, to_uint128(q)) / kClasses;
  const Rows all = rows_of(order);
  const Rows near{row - std::min(row - all.first, row % reach), std::min(all.end, row - row % reach + reach)};
  const std::uint32_t class_number = class_of(p, q);
  const std::vector<std::uint32_t> classes = live_classes(p);
  const auto live = std::ranges::equal_range(classes, class_number);
  return !live.empty() && std::ranges::count(search.run({live.begin(), live.end()}, near), q) == 1;
}

}  // namespace lehmer::trial
