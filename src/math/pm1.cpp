// What the states of P-1 mean.
#include "math/pm1.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/bits.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/factors.hpp"
#include "math/gerbicz.hpp"
#include "math/pm1_factors.hpp"
#include "math/pm1_stage_one.hpp"
#include "math/pm1_state.hpp"

namespace lehmer {
namespace {

using pm1::kB1;
using pm1::kB2;
using pm1::kCovered;
using pm1::kPower;
using pm1::kStageOneEnd;
using pm1::kStageTwoEnd;

/// With fewer iterations than these to go, a fast card is done before a GCD is, and the closing one would have to wait.
constexpr std::uint64_t kIterationsOfGcd = 500'000;

std::string factor_name(std::size_t index) { return pm1::kFactorPrefix + std::to_string(index); }

Factors factors_of(const Snapshot& state) {
  Factors factors;
  while (state.values.contains(factor_name(factors.size()))) {
    factors.push_back(state.values.at(factor_name(factors.size())));
  }
  std::ranges::sort(factors);
  return factors;
}

pm1::Bounds bounds_of(const Snapshot& state) { return {number_of(state, kB1), number_of(state, kB2)}; }

bool is_in_stage_one(const Snapshot& state) { return state.iteration < number_of(state, kStageOneEnd); }

std::string bounds_text(pm1::Bounds bounds) {
  return fmt::format("B1 = {}{}", bounds.b1, bounds.b2 > bounds.b1 ? fmt::format(" and B2 = {}", bounds.b2) : "");
}

/// The values that add the state's new factors to it.
Values search(const Pm1Order& order, const Snapshot& state) {
  const std::uint64_t left = number_of(state, kStageTwoEnd) - state.iteration;
  if (is_in_stage_one(state) || (order.b2 && left > 0 && left < kIterationsOfGcd)) return {};

  // x - 1 joins the product only here, so that no error in stage 2 can lose a factor of stage 1.
  const mpz_class product = reduce((state.values.at(kPower) - 1) * state.values.at(pm1::kProduct), order.p);
  if (product == 0 && !pm1::may_find_all_factors(order.p)) {
    throw Fault(FaultKind::kImpossibleState, "the number to search for factors is zero");
  }
  Factors known = factors_of(state);
  std::size_t count = known.size();
  known.insert(known.end(), order.known_factors.begin(), order.known_factors.end());
  pm1::Bounds bounds = bounds_of(state);
  if (state.iteration == number_of(state, kStageOneEnd)) bounds.b2 = bounds.b1;
  Values found;
  for (const mpz_class& factor : pm1::find_factors(order.p, bounds, product, known))
    found[factor_name(count++)] = factor;
  return found;
}

}  // namespace

Pm1::Pm1(Pm1Order order, pm1::Bounds bounds, pm1::StageTwoOptions options, EngineSource& engines)
    : EngineJob(order.p, engines), order_(std::move(order)), bounds_(bounds), options_(std::move(options)) {}

Audit Pm1::audit() const {
  return {.name = "GCD",
          .run = [order = order_](const Snapshot& state) { return search(order, state); },
          .cost = Seconds(30 * std::pow(exponent() / 1e8, 1.25))};
}

Snapshot Pm1::first_state() const {
  const std::uint64_t bits = bit_length(*exponent_for(bounds_.b1));
  const double primes = bounds_.b2 > bounds_.b1 ? 1 + StageTwoRange{bounds_.b1, bounds_.b2}.primes() : 0;
  return {0,
          {{kB1, bounds_.b1},
           {kB2, bounds_.b2},
           {kStageOneEnd, bits},
           {kStageTwoEnd, bits + static_cast<std::uint64_t>(primes)},
           {kPower, 1},
           {pm1::kProduct, 1},
           {kCovered, bounds_.b1}}};
}

void Pm1::check(const Snapshot& state) const {
  const auto require = [](bool holds, const char* flaw) {
    if (!holds) throw Fault(FaultKind::kImpossibleState, flaw);
  };
  const std::uint64_t b1 = number_of(state, kB1, pm1::kLargestB1);
  const std::uint64_t b2 = number_of(state, kB2, pm1::kLargestB2);
  require(
      b1 >= pm1::kSmallestB1 && b1 <= b2 && b1 == order_.b1.value_or(b1) && b2 == std::max(b1, order_.b2.value_or(b2)),
      "its bounds are not the job's");
  const std::uint64_t end = number_of(state, kStageTwoEnd);
  const std::uint64_t middle = number_of(state, kStageOneEnd, end);
  const std::uint64_t covered = number_of(state, kCovered, b2);
  require(state.iteration <= end && (middle < end) == (b1 < b2) && (state.iteration > middle || covered == b1) &&
              (state.iteration < end || covered == b2),
          "its iteration does not fit its bounds");
  require(!is_in_stage_one(state) || middle == bit_length(*exponent_for(b1)),
          "the length of its stage 1 does not fit its B1");
  require(residue_of(state, kPower, exponent()) != 0, "the residue is zero");
  require(residue_of(state, pm1::kProduct, exponent()) != 0 || pm1::may_find_all_factors(exponent()),
          "the product of stage 2 is zero");
  for (const mpz_class& factor : factors_of(state)) {
    require(is_proper_mersenne_divisor(factor, exponent()), "it has a false factor");
  }
}

Phase Pm1::phase(const Snapshot& state) const {
  const std::uint64_t middle = number_of(state, kStageOneEnd);
  if (is_in_stage_one(state)) return {.first = 0, .last = middle, .name = "stage 1"};
  const Factors factors = factors_of(state);
  const std::uint64_t end = factors.empty() || order_.b2 ? number_of(state, kStageTwoEnd) : state.iteration;
  if (end == middle) return {.first = 0, .last = middle, .name = "stage 1"};
  return {.first = middle,
          .last = end,
          .name = "stage 2",
          .announcement =
              fmt::format("Stage 2 of {}, to B2 = {}{}.", subject(), number_of(state, kB2),
                          factors.empty() ? "" : ", goes on after finding " + factors_text(in_decimal(factors)))};
}

std::string Pm1::describe(const Snapshot& state) const {
  return fmt::format("P-1 of {} with {}", subject(), bounds_text(bounds_of(state)));
}

std::string Pm1::describe_checks(const Snapshot& state) const {
  const pm1::Bounds bounds = bounds_of(state);
  const std::string chance =
      is_probable_prime(exponent())
          ? fmt::format("The chance of a factor is {:.2f}%, {} there is none below 2^{:g}.",
                        100 * pm1::chance_of_factor(order_, bounds), order_.factored_bits ? "as" : "if",
                        pm1::factored_bits(order_))
          : fmt::format("The exponent {} is composite, so {} has algebraic factors.", exponent(), subject());
  return fmt::format("{} Stage 1 is covered by the Gerbicz-Li check{}.", chance,
                     bounds.b2 > bounds.b1 ? ", and stage 2 by a checksum on every multiplication" : "");
}

std::uint64_t Pm1::res64(const Snapshot& state) const {
  return lehmer::res64(state.values.at(state.iteration > number_of(state, kStageOneEnd) ? pm1::kProduct : kPower));
}

Result Pm1::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const Factors factors = factors_of(state);
  const pm1::Bounds done{number_of(state, kB1), pm1::range_of(state).bound_reached()};
  Result result{.fields = {{"status", factors.empty() ? "NF" : "F"},
                           {"exponent", std::uint64_t{exponent()}},
                           {"worktype", "P-1"}},
                .summary = factors.empty()
                               ? fmt::format("P-1 found no {}factor of {} with {}.",
                                             order_.known_factors.empty() ? "" : "new ", subject(), bounds_text(done))
                               : fmt::format("{} has {}, found by P-1 with {}.", subject(),
                                             factors_text(in_decimal(factors)), bounds_text(done)),
                .factor_found = !factors.empty()};
  if (!factors.empty()) result.fields.emplace_back("factors", in_decimal(factors));
  result.fields.emplace_back("b1", done.b1);
  if (done.b2 > done.b1) result.fields.emplace_back("b2", done.b2);
  if (!order_.known_factors.empty()) result.fields.emplace_back("known-factors", in_decimal(order_.known_factors));
  if (!faults.empty()) add_gerbicz_fields(result, faults);
  return result;
}

std::unique_ptr<Computation> Pm1::take_up(Engine& engine, const Snapshot& state) {
  if (is_in_stage_one(state) || is_finished(state)) {
    return pm1::take_up_stage_one(engine, state, exponent_for(number_of(state, kB1)));
  }
  return pm1::take_up_stage_two(engine, state, options_);
}

std::shared_ptr<const mpz_class> Pm1::exponent_for(std::uint64_t b1) const {
  const std::scoped_lock lock(mutex_);
  if (exponent_b1_ != b1) exponent_ = std::make_shared<mpz_class>(pm1::stage_one_exponent(exponent(), b1));
  exponent_b1_ = b1;
  return exponent_;
}

}  // namespace lehmer
