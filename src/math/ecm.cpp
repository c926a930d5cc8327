// The rounds and the result. What a round does is the method's business.
#include "math/ecm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <thread>
#include <utility>

#include "engine/bits.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/ecm_crew.hpp"
#include "math/ecm_ledger.hpp"
#include "math/factors.hpp"
#include "math/smooth.hpp"

namespace lehmer::ecm {
namespace {

constexpr Seconds kNap{0.1};
constexpr const char* kStageOne = "stage 1";
constexpr const char* kBothStages = "stages 1 and 2";
constexpr const char* kHourly = "curves/hour";
constexpr double kSecondsPerHour = 3600;

mpz_class number_for(const std::string& text) {
  mpz_class number;
  mpz_import(number.get_mpz_t(), text.size(), 1, 1, 0, 0, text.data());
  return number;
}

std::string text_of(const mpz_class& number) {
  std::string text(mpz_sizeinbase(number.get_mpz_t(), 256), '\0');
  mpz_export(text.data(), nullptr, 1, 1, 0, 0, number.get_mpz_t());
  return text;
}

/// Each prime once, with the first curve that found it.
std::vector<Find> primes_of(const std::vector<Find>& finds) {
  std::vector<Find> primes;
  for (const Find& find : finds) {
    for (const mpz_class& prime : split_into_primes(find.divisor)) {
      if (std::ranges::count(primes, prime, &Find::divisor) == 0) primes.push_back({find.sigma, find.stage, prime});
    }
  }
  return primes;
}

std::string curves_text(std::uint64_t count) { return fmt::format("{} curve{}", count, count == 1 ? "" : "s"); }

class EcmJob final : public Job {
 public:
  EcmJob(Task task, std::unique_ptr<Method> method, std::function<bool()> may_wait)
      : task_(std::move(task)),
        method_(std::move(method)),
        may_wait_(std::move(may_wait)),
        stage_one_(stage_one_iterations(task_.b1)),
        round_(stage_one_ + method_->stage_two_iterations()) {}

  /// PrimeNet knows only prime exponents.
  [[nodiscard]] Exponent exponent() const override { return is_probable_prime(task_.p) ? task_.p : 0; }
  [[nodiscard]] std::string subject() const override { return task_.name; }

  [[nodiscard]] Snapshot first_state() const override {
    return {0, Ledger{task_.first_sigma, task_.curves, task_.batch}.values()};
  }

  void require_compatible(const Snapshot& state) const override {
    const mpz_class saved = Ledger::of(state).save_name;
    if (state.iteration < round_ || saved == number_for(task_.save_name)) return;
    throw std::invalid_argument(fmt::format(
        "this job has run curves {}, and a file would lack some: resume it so, or start anew with another --dir",
        saved == 0 ? "without --save" : "with --save " + text_of(saved)));
  }

  void check(const Snapshot& state) const override {
    const Ledger ledger = Ledger::of(state);
    for (const Find& find : ledger.finds) {
      if (!is_proper_divisor(find.divisor, task_.n)) throw Fault(FaultKind::kStrongCheck, "its factor is not one");
    }
    if (!ledger.finds.empty()) return;
    const std::optional<Batch> left = left_to_host(ledger, state.iteration);
    if (state.iteration > card_end(ledger) + closing(ledger) || ledger.host_done > (left ? left->count : 0)) {
      throw Fault(FaultKind::kImpossibleState, "it is past its last curve");
    }
    if (left) static_cast<void>(method_->host_work(state, *left));
    if (state.iteration < card_end(ledger) && state.iteration % round_ != 0) {
      method_->check(state, ledger.batch(state.iteration / round_), position(state.iteration % round_));
    }
  }

  [[nodiscard]] Phase phase(const Snapshot& state) const override {
    const Ledger ledger = Ledger::of(state);
    Phase phase = planned_phase(ledger, state.iteration);
    if (!ledger.finds.empty()) {
      phase.last = state.iteration;
    } else if (state.iteration < card_end(ledger)) {
      const std::uint64_t place = state.iteration % round_;
      const std::uint64_t pause = state.iteration - place + (place < stage_one_ ? stage_one_ : round_);
      if (pause < phase.last) phase.pause = pause;
    }
    const bool slow = method_->host_share() == HostShare::kDivisors;
    phase.credit *= slow ? kSecondsPerHour : 1;
    phase.credit_unit = slow ? kHourly : "curves/s";
    return phase;
  }

  [[nodiscard]] std::string describe(const Snapshot& state) const override {
    const Ledger ledger = Ledger::of(state);
    return fmt::format(
        "ECM on {} with {}: {} from sigma 3:{}{}", task_.name, bounds_text(), curves_text(ledger.curves),
        ledger.first_sigma,
        ledger.rounds() > 1 && ledger.batch_size > 1 ? fmt::format(", {} at once", ledger.batch_size) : "");
  }

  [[nodiscard]] std::string describe_checks(const Snapshot& /*state*/) const override {
    const bool uses_libecm = method_->host_share() == HostShare::kStageTwo;
    return fmt::format(
        "Every curve's {} checked, and factors are confirmed.{}",
        task_.has_stage_two() && !uses_libecm ? "two stages are" : "stage 1 is",
        uses_libecm ? " Stage 2 runs unchecked on the CPU, where an error could only hide a factor." : "");
  }

  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override {
    const Ledger ledger = Ledger::of(state);
    const std::vector<Find> primes = primes_of(ledger.finds);
    Result result;
    result.factor_found = !primes.empty() || ledger.found_whole;
    result.fields = {{"status", result.factor_found ? "F" : "NF"}};
    name_number(result);
    result.fields.emplace_back("b1", task_.b1);
    // A factor in stage 1 ends the work before the other curves of its batch have had their stage 2.
    if (task_.has_stage_two() && (primes.empty() || primes.front().stage == 2))
      result.fields.emplace_back("b2", task_.b2);
    if (primes.empty()) {
      result.fields.emplace_back("curves", ledger.curves);
      result.fields.emplace_back("GMP-ECM-param3", Result::Object{});
      result.summary = fmt::format("{} has no factor that {} with {} could find.", task_.name,
                                   curves_text(ledger.curves), bounds_text());
      if (ledger.found_whole) report_whole_number(result);
    } else {
      tell_of_factors(result, primes, ledger);
    }
    add_error_fields(result, faults);
    return result;
  }

  void restore(const Snapshot& state) override {
    crew_.reset();
    ledger_ = Ledger::of(state);
    ledger_.save_name = number_for(task_.save_name);
    iteration_ = state.iteration;
    left_.clear();
    if (is_finished(state)) return;
    if (const std::optional<Batch> left = left_to_host(ledger_, iteration_)) {
      const auto is_left = [](const Values::value_type& value) { return value.first.starts_with(kLeftToHost); };
      std::ranges::copy_if(state.values, std::inserter(left_, left_.end()), is_left);
      crew_.emplace(method_->host_work(state, *left), ledger_.host_done, left->count);
    }
    round_start_ = std::min(iteration_ - iteration_ % round_, card_end(ledger_));
    if (!is_on_card()) return method_->release();
    if (!multiplier_.valid()) start_multiplier();
    method_->restore(state, ledger_.batch(iteration_ / round_), position(iteration_ - round_start_));
  }

  void advance(std::uint64_t count) override {
    const std::uint64_t first = iteration_ - round_start_;
    const std::uint64_t end = first + count;
    if (!wait_for_host(end)) return;
    if (is_on_card() && ledger_.finds.empty()) {
      if (first >= stage_one_) {
        if (!method_->continue_stage_two(end - stage_one_, may_wait_)) return;
      } else {
        while (multiplier_.wait_for(kNap) != std::future_status::ready) {
          if (!may_wait_()) return;
        }
        method_->climb(bits(first, end));
      }
    }
    iteration_ += count;
  }

  void inject_fault(FaultInjection injection) override {
    if (is_on_card()) method_->inject_fault(std::move(injection));
  }

  [[nodiscard]] std::future<Snapshot> snapshot() override {
    const Position here = position(iteration_ - round_start_);
    std::future<Harvest> harvest;
    if (is_on_card() && iteration_ > round_start_ && ledger_.finds.empty()) harvest = method_->snapshot(here);
    const bool hands_over = harvest.valid() && here.round_ended;
    return std::async(std::launch::deferred,
                      [this, hands_over, ledger = ledger_, state = Snapshot{iteration_, hands_over ? Values{} : left_},
                       harvest = std::move(harvest)]() mutable {
                        Harvest reaped = harvest.valid() ? harvest.get() : Harvest{};
                        ledger.record(task_.n, reaped.finds);
                        if (hands_over) ledger.host_done = 0;
                        state.values.merge(reaped.values);
                        state.values.merge(ledger.values());
                        return std::move(state);
                      });
  }

  [[nodiscard]] Health sync() override { return method_->sync(); }
  [[nodiscard]] bool has_news() const override { return !ledger_.finds.empty(); }
  bool change_length(LengthChange change) override { return method_->change_length(change); }

  void release() override {
    crew_.reset();
    method_->release();
  }

  [[nodiscard]] EngineInfo engine() const override { return method_->engine(); }

 private:
  [[nodiscard]] std::uint64_t card_end(const Ledger& ledger) const { return ledger.rounds() * round_; }
  [[nodiscard]] bool is_on_card() const { return round_start_ < card_end(ledger_); }

  [[nodiscard]] std::uint64_t closing(const Ledger& ledger) const {
    return method_->host_share() == HostShare::kNone ? 0 : ledger.batch(ledger.rounds() - 1).count;
  }

  [[nodiscard]] std::optional<Batch> left_to_host(const Ledger& ledger, std::uint64_t iteration) const {
    if (method_->host_share() == HostShare::kNone || iteration < round_) return std::nullopt;
    return ledger.batch(std::min(iteration / round_, ledger.rounds()) - 1);
  }

  [[nodiscard]] Position position(std::uint64_t place) const {
    return {std::min(place, stage_one_), place - std::min(place, stage_one_), place == round_};
  }

  /// Its credit is in curves.
  [[nodiscard]] Phase planned_phase(const Ledger& ledger, std::uint64_t iteration) const {
    const HostShare share = method_->host_share();
    const std::uint64_t end = card_end(ledger);
    if (iteration >= end && share != HostShare::kNone) {
      const bool stage_two = share == HostShare::kStageTwo;
      return {.first = end, .last = end + closing(ledger), .name = stage_two ? "stage 2" : "last GCD", .credit = 1};
    }
    const double credit = static_cast<double>(ledger.batch(std::min(iteration / round_, ledger.rounds() - 1)).count) /
                          static_cast<double>(round_);
    if (share == HostShare::kStageTwo && iteration < round_)
      return {.last = round_, .name = kStageOne, .credit = credit};
    return {.first = share == HostShare::kStageTwo ? round_ : 0,
            .last = end,
            .name = task_.has_stage_two() ? kBothStages : kStageOne,
            .credit = share == HostShare::kStageTwo
                          ? static_cast<double>(ledger.batch_size) / static_cast<double>(round_)
                          : credit};
  }

  [[nodiscard]] std::string bounds_text() const {
    return fmt::format("B1={}{}", task_.b1, task_.has_stage_two() ? fmt::format(", B2={}", task_.b2) : "");
  }

  void name_number(Result& result) const {
    if (task_.plus_one_exponent != 0) {
      result.fields.insert(result.fields.end(),
                           {{"k", 1U}, {"b", 2U}, {"n", task_.plus_one_exponent}, {"c", 1U}, {"worktype", "ECM"}});
      if (!task_.known_factors.empty()) result.fields.emplace_back("known-factors", in_decimal(task_.known_factors));
      return;
    }
    if (exponent() == 0) {
      result.fields.emplace_back("number", task_.text);
    } else {
      result.fields.emplace_back("exponent", std::uint64_t{task_.p});
    }
    result.fields.emplace_back("worktype", "ECM");
    if (exponent() == 0) return;
    const Factors known =
        task_.known_factors.empty() ? split_into_primes(mersenne(task_.p) / task_.n) : task_.known_factors;
    if (!known.empty()) result.fields.emplace_back("known-factors", in_decimal(known));
  }

  /// A curve has found all of n, and no curve has separated its factors. "No factor" would be false.
  void report_whole_number(Result& result) const {
    result.fields.emplace_back("factors", in_decimal({task_.n}));
    result.summary = fmt::format("A curve with {} found all factors of {} at once, and could not separate them.",
                                 bounds_text(), task_.name);
    result.advice = "Run more curves, with lower bounds.";
  }

  void tell_of_factors(Result& result, const std::vector<Find>& primes, const Ledger& ledger) const {
    Factors factors;
    std::vector<std::string> sigmas;
    std::vector<std::string> clauses;
    for (const auto& [sigma, stage, factor] : primes) {
      factors.push_back(factor);
      sigmas.push_back(std::to_string(sigma));
      clauses.push_back(fmt::format("{} (sigma 3:{}, stage {})", factor.get_str(), sigma, stage));
    }
    const Find& first = primes.front();
    result.fields.emplace_back("curves", first.sigma - ledger.first_sigma + 1);
    result.fields.emplace_back("factors", in_decimal(factors));
    result.fields.emplace_back("stage", static_cast<std::uint64_t>(first.stage));
    result.fields.emplace_back("GMP-ECM-param3", Result::Object{{"sigma", std::uint64_t{first.sigma}}});
    if (primes.back().sigma != first.sigma) result.fields.emplace_back("sigmas", sigmas);
    result.summary = fmt::format("{} has {}.", task_.name, factors_text(clauses));
  }

  /// A large one takes minutes, which a stop must not wait for.
  void start_multiplier() {
    std::packaged_task<mpz_class()> making([b1 = task_.b1] { return smooth_multiplier(b1); });
    multiplier_ = making.get_future();
    std::thread(std::move(making)).detach();
  }

  [[nodiscard]] std::vector<bool> bits(std::uint64_t first, std::uint64_t end) const {
    const mpz_class& multiplier = multiplier_.get();
    if (bit_length(multiplier) > stage_one_) throw std::logic_error("the multiplier is longer than its bound");
    return bits_below(multiplier, stage_one_ - first, end - first);
  }

  /// Until the host has done its share of a round up to this place, or has found a factor. False if it may not wait.
  bool wait_for_host(std::uint64_t place) {
    const std::optional<Batch> left = left_to_host(ledger_, round_start_);
    if (!crew_ || !left) return true;
    const std::size_t wanted = is_on_card() ? mpz_class(mpz_class(place) * left->count / round_).get_ui() : place;
    for (;;) {
      const Crew::Report report = crew_->report(wanted, kNap);
      ledger_.host_done = report.done;
      ledger_.record(task_.n, report.finds);
      if (report.done >= wanted || !ledger_.finds.empty()) return true;
      if (!may_wait_()) return false;
    }
  }

  Task task_;
  std::unique_ptr<Method> method_;
  std::function<bool()> may_wait_;
  std::uint64_t stage_one_;
  std::uint64_t round_;
  std::shared_future<mpz_class> multiplier_;

  Ledger ledger_;
  Values left_;
  std::uint64_t iteration_ = 0;
  std::uint64_t round_start_ = 0;  ///< Or, after the last round, where that ended.
  std::optional<Crew> crew_;
};

}  // namespace

std::uint64_t stage_one_iterations(std::uint64_t b1) {
  // The multiplier's logarithm is Chebyshev's psi(B1), which Buethe has shown to be below B1 + sqrt(B1) up to 10^19.
  const auto bound = static_cast<double>(b1);
  return static_cast<std::uint64_t>((bound + std::sqrt(bound)) / std::numbers::ln2) + 1;
}

double curves_per_iteration(const Phase& phase) {
  return phase.credit_unit == kHourly ? phase.credit / kSecondsPerHour : phase.credit;
}

double curves_done(const EcmOrder& order, const Phase& phase, std::uint64_t iteration) {
  const auto curves = static_cast<double>(order.curves.value_or(1));
  const auto done = static_cast<double>(iteration);
  const auto all = static_cast<double>(std::max<std::uint64_t>(phase.last - phase.first, 1));
  if (phase.name != kStageOne && phase.name != kBothStages) return std::max(curves - (all - done), 0.0);
  if (phase.first > 0) return std::min(curves_per_iteration(phase) * done, curves);
  // No curve is done until the host has had it.
  const bool only_first_batch = phase.name == kStageOne && order.b2.value_or(UINT64_MAX) > order.b1;
  return only_first_batch ? 0 : curves * done / all;
}

std::unique_ptr<Job> make_job(Task task, std::unique_ptr<Method> method, std::function<bool()> may_wait) {
  return std::make_unique<EcmJob>(std::move(task), std::move(method), std::move(may_wait));
}

}  // namespace lehmer::ecm
