// Trial factoring as a job: every candidate from 2^from to 2^to, class by class in ascending order, as mfaktc goes.
//
// An iteration is a slice of 2^22 rows of a class, or what is left of it. A state is the count of those that are done,
// and the factors found.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "job/job.hpp"
#include "job/order.hpp"
#include "math/trial_search.hpp"

namespace lehmer {

/// Throws std::invalid_argument if the exponent is composite or too small, or the range is reversed or too high.
void require_trial_order(const TrialOrder& order);

/// GIMPS's credit for the whole range.
[[nodiscard]] double ghz_days(const TrialOrder& order);

class TrialFactoring final : public Job {
 public:
  using MakeEngine = std::function<std::unique_ptr<trial::Engine>()>;
  using Note = std::function<void(const std::string&)>;

  /// For a valid order. If it stops at a factor, that is at the end of the factor's class. Each factor is noted as soon
  /// as it is found.
  TrialFactoring(
      const TrialOrder& order, bool stops_at_factor, MakeEngine make_engine, Note note = [](const std::string&) {});

  [[nodiscard]] const TrialOrder& order() const { return order_; }
  [[nodiscard]] const std::vector<std::uint32_t>& classes() const { return classes_; }
  /// How many classes a state has done in full.
  [[nodiscard]] std::size_t classes_done(const Snapshot& state) const { return state.iteration / slices_; }
  [[nodiscard]] Snapshot state_after(std::size_t classes_done, const Factors& factors) const;
  /// In ascending order. Throws Fault.
  [[nodiscard]] static Factors factors_of(const Snapshot& state);

  [[nodiscard]] Exponent exponent() const override { return order_.p; }
  [[nodiscard]] Snapshot first_state() const override { return state_after(0, {}); }
  void check(const Snapshot& state) const override;
  [[nodiscard]] Phase phase(const Snapshot& state) const override;
  [[nodiscard]] std::string describe(const Snapshot& state) const override;
  [[nodiscard]] std::string describe_checks(const Snapshot& state) const override;
  [[nodiscard]] Result conclude(const Snapshot& state, const FaultCounts& faults) const override;

  /// A new engine must pass the self-test, or this throws std::runtime_error. A checksum mismatch in it is thrown by
  /// advance() instead, so that the runner retries with another engine.
  void restore(const Snapshot& state) override;
  /// Does the work at once.
  void advance(std::uint64_t count) override;
  void inject_fault(FaultInjection injection) override { engine_->inject_fault(std::move(injection)); }
  [[nodiscard]] std::future<Snapshot> snapshot() override;
  [[nodiscard]] Health sync() override { return {}; }
  [[nodiscard]] bool has_news() const override { return has_news_; }
  void release() override;
  [[nodiscard]] EngineInfo engine() const override { return engine_info_; }

 private:
  [[nodiscard]] std::uint64_t last_iteration() const { return slices_ * classes_.size(); }
  [[nodiscard]] std::string range_text() const;

  TrialOrder order_;
  bool stops_at_factor_;
  MakeEngine make_engine_;
  Note note_;
  std::vector<std::uint32_t> classes_;
  trial::Rows rows_;
  std::uint64_t slices_;  ///< In a class.

  std::unique_ptr<trial::Engine> engine_;
  std::unique_ptr<trial::Search> search_;
  trial::SampleTotals sample_totals_;  ///< Of the searches on released engines: a retry does not reset them.
  EngineInfo engine_info_;
  std::uint64_t iteration_ = 0;
  Factors factors_;
  bool has_news_ = false;
};

}  // namespace lehmer
