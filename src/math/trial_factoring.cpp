// Turns iterations into rows of classes, and factors into states and results.
#include "math/trial_factoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "job/notation.hpp"
#include "math/exponent.hpp"
#include "math/factors.hpp"
#include "math/known_factors.hpp"

namespace lehmer {
namespace {

using trial::Uint128;

/// A fraction of a second on a CPU. Checkpoints count in it, so it may never change.
constexpr std::uint64_t kSliceRows = 1 << 22;
constexpr std::uint64_t kMostFactors = 1000;
constexpr double kSecondsInDay = 86400;
/// Marks a state that ends a class, with a factor. One from mfaktc has no such mark, and is taken a class further.
constexpr const char* kStopped = "may stop";

std::string get_factor_key(std::size_t index) { return fmt::format("factor {}", index + 1); }

Snapshot state_of(std::uint64_t iteration, Factors factors) {
  std::ranges::sort(factors);
  factors.erase(std::unique(factors.begin(), factors.end()), factors.end());
  Snapshot state{iteration, {{"factors", factors.size()}}};
  for (std::size_t i = 0; i < factors.size(); ++i) state.values[get_factor_key(i)] = factors[i];
  return state;
}

/// A state holds the known factors that were found too, as mfaktc's checkpoint does.
Factors remove_known_factors(const TrialOrder& order, Factors factors) {
  const mpz_class known_product = product_of(order.known_factors);
  std::erase_if(factors, [&](const mpz_class& factor) { return known_product % factor == 0; });
  return factors;
}

}  // namespace

void require_trial_order(const TrialOrder& order) {
  require_prime_exponent(order.p);
  if (order.p < trial::kLeastExponent) {
    throw std::invalid_argument(
        fmt::format("trial factoring takes exponents from {}, and {} is smaller", trial::kLeastExponent, order.p));
  }
  require_known_factors(order.p, order.known_factors);
  if (order.from_bits < 0 || order.from_bits >= order.to_bits) {
    throw std::invalid_argument(
        fmt::format("the bit levels must rise, and {} to {} do not", order.from_bits, order.to_bits));
  }
  if (order.to_bits > trial::kMostBits) {
    throw std::invalid_argument(
        fmt::format("trial factoring goes up to 2^{}, and 2^{} is past that", trial::kMostBits, order.to_bits));
  }
}

double ghz_days(const TrialOrder& order) {
  double credit = 0;
  for (int bits = order.from_bits + 1; bits <= order.to_bits; ++bits) {
    double weight = bits < 63 ? 0.011160 : 0.017832;
    if (bits > 64) weight = 0.016968;
    credit += std::ldexp(weight * 1680 / order.p, bits - 48);
  }
  return credit;
}

TrialFactoring::TrialFactoring(const TrialOrder& order, bool stops_at_factor, MakeEngine make_engine, Note note)
    : order_(order),
      stops_at_factor_(stops_at_factor),
      make_engine_(std::move(make_engine)),
      note_(std::move(note)),
      classes_(trial::live_classes(order.p)),
      rows_(trial::rows_of(order)),
      slices_(static_cast<std::uint64_t>((rows_.count() + kSliceRows - 1) / kSliceRows)) {}

Snapshot TrialFactoring::state_after(std::size_t classes_done, const Factors& factors) const {
  return state_of(classes_done * slices_, factors);
}

Factors TrialFactoring::factors_of(const Snapshot& state) {
  Factors factors(number_of(state, "factors", kMostFactors));
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = value_of(state, get_factor_key(i));
  return factors;
}

void TrialFactoring::check(const Snapshot& state) const {
  if (state.iteration > last_iteration()) throw Fault(FaultKind::kImpossibleState, "it is past the last class");
  for (const mpz_class& factor : factors_of(state)) {
    if (factor >> trial::kMostBits != 0 || !is_proper_mersenne_divisor(factor, order_.p)) {
      throw Fault(FaultKind::kImpossibleState, fmt::format("{:.40} is no factor of {}", factor.get_str(), subject()));
    }
  }
}

Phase TrialFactoring::phase(const Snapshot& state) const {
  Phase phase{.first = 0,
              .last = last_iteration(),
              .credit = ghz_days(order_) * kSecondsInDay / static_cast<double>(last_iteration()),
              .credit_unit = "GHz-d/day"};
  if (!stops_at_factor_) return phase;
  const std::uint64_t end_of_class = (classes_done(state) + 1) * slices_;
  if (state.values.contains(kStopped) && !remove_known_factors(order_, factors_of(state)).empty()) {
    phase.last = state.iteration;
  } else if (end_of_class < phase.last) {
    phase.pause = end_of_class;
  }
  return phase;
}

std::string TrialFactoring::range_text() const {
  return fmt::format("from 2^{} to 2^{}", order_.from_bits, order_.to_bits);
}

std::string TrialFactoring::describe(const Snapshot& /*state*/) const {
  return fmt::format("Trial factoring of {} {}, worth {:.4g} GHz-days", subject(), range_text(), ghz_days(order_));
}

std::string TrialFactoring::describe_checks(const Snapshot& /*state*/) const {
  return "The kernel has passed its self-test. GMP rechecks samples of its work all along, and every factor.";
}

Result TrialFactoring::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const std::vector<std::string> factors = in_decimal(remove_known_factors(order_, factors_of(state)));
  const bool complete = state.iteration == last_iteration();
  Result result;
  result.factor_found = !factors.empty();
  result.fields = {{"exponent", std::uint64_t{order_.p}},
                   {"worktype", std::string("TF")},
                   {"status", std::string(result.factor_found ? "F" : "NF")},
                   {"bitlo", static_cast<std::uint64_t>(order_.from_bits)},
                   {"bithi", static_cast<std::uint64_t>(order_.to_bits)},
                   {"rangecomplete", complete}};
  if (result.factor_found) result.fields.emplace_back("factors", factors);
  if (!order_.known_factors.empty()) result.fields.emplace_back("known-factors", in_decimal(order_.known_factors));
  if (!faults.empty()) add_error_fields(result, faults);
  result.summary = factors.empty() ? fmt::format("{} has no {}factor {}.", subject(),
                                                 order_.known_factors.empty() ? "" : "new ", range_text())
                                   : fmt::format("{} has {}. The search {} {}.", subject(), factors_text(factors),
                                                 range_text(), complete ? "is complete" : "was cut short");
  return result;
}

void TrialFactoring::restore(const Snapshot& state) {
  if (!search_) {
    engine_ = make_engine_();
    auto search = std::make_unique<trial::Search>(*engine_, order_, std::nullopt, sample_totals_);
    engine_info_ = {engine_->name(search->arithmetic_at(order_.to_bits - 1))};
    search->test_self();
    search_ = std::move(search);
  }
  iteration_ = state.iteration;
  factors_ = factors_of(state);
  has_news_ = false;
}

void TrialFactoring::advance(std::uint64_t count) {
  // The rest of a class, whole classes, and the start of one.
  for (const std::uint64_t end = iteration_ + count; iteration_ < end;) {
    const std::uint64_t slice = iteration_ % slices_;
    const std::uint64_t slices = std::min(slices_ - slice, end - iteration_);
    const std::uint64_t classes = slices == slices_ ? (end - iteration_) / slices_ : 1;
    const Uint128 first_row = rows_.first + Uint128{slice} * kSliceRows;
    const Factors found = search_->run(std::span(classes_).subspan(iteration_ / slices_, classes),
                                       {first_row, std::min(rows_.end, first_row + Uint128{slices} * kSliceRows)});
    for (const mpz_class& q : remove_known_factors(order_, found)) {
      note_(fmt::format("Found the factor {} of {}.", q.get_str(), subject()));
    }
    factors_.insert(factors_.end(), found.begin(), found.end());
    has_news_ = has_news_ || !found.empty();
    iteration_ += slices * classes;
  }
}

std::future<Snapshot> TrialFactoring::snapshot() {
  has_news_ = false;
  Snapshot state = state_of(iteration_, factors_);
  if (stops_at_factor_ && !factors_.empty() && iteration_ % slices_ == 0) state.values[kStopped] = 1;
  return std::async(std::launch::deferred, [state = std::move(state)] { return state; });
}

void TrialFactoring::release() {
  if (search_) sample_totals_ = search_->get_sample_totals();
  search_.reset();
  engine_.reset();
}

}  // namespace lehmer
