// Trial factoring on the CPU, with the same checksums as on a GPU.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/trial.hpp"
#include "engine/trial_checksum.hpp"
#include "engine/trial_sieve.hpp"

namespace lehmer::trial {
namespace {

constexpr std::uint32_t kSegmentRows = 1 << 18;

/// Consecutive rows of one class: the counterpart of a kernel launch.
struct Segment {
  Words first_candidate;
  std::uint64_t step;
  std::uint32_t row_count;
  std::uint32_t report_mask;
  IntegerPower::Plan plan;
};

std::uint64_t hash_segment(const Segment& segment) {
  return hash_values(hash_words(segment.first_candidate), segment.step, segment.row_count, segment.report_mask,
                     hash_plan(segment.plan));
}

class CpuEngine final : public Engine {
 public:
  [[nodiscard]] std::string name(Arithmetic /*arithmetic*/) const override { return "cpu"; }
  [[nodiscard]] Arithmetic best_arithmetic(int /*level*/) const override { return Arithmetic::kInteger; }
  [[nodiscard]] double best_sieve_limit(double candidates) const override {
    return std::min<double>(kSegmentRows, candidates / 128);
  }
  void inject_fault(FaultInjection injection) override { injector_.arm(std::move(injection)); }

  Findings search(const Patch& patch) override {
    if (patch.arithmetic != Arithmetic::kInteger) throw std::logic_error("the CPU has only the integer arithmetic");
    prepare_primes(patch);
    if (const auto random = injector_.take_fault(FaultSite::kTable)) primes_[*random % primes_.size()].weights.w0 ^= 1;

    Findings findings;
    Checksums actual;
    Checksums expected{.tables = primes_checksum_};
    const IntegerPower::Plan plan = IntegerPower::plan(patch.p, patch.level);
    for (const std::uint32_t class_number : patch.classes) {
      for (std::uint64_t row = 0; row < patch.rows; row += kSegmentRows) {
        const Segment segment{Words::of(candidate(patch.p, patch.first_row + row, class_number)), row_step(patch.p),
                              low_word(std::min<std::uint64_t>(kSegmentRows, patch.rows - row)), patch.report_mask,
                              plan};
        expected.segments += hash_segment(segment);
        run_segment(segment, findings, actual);
      }
    }
    if (const auto random = injector_.take_fault(FaultSite::kOutputWord)) {
      const std::size_t index = *random % (findings.reports.size() + 1);
      index < findings.reports.size() ? findings.reports[index].residue ^= 1U << 31 : findings.tested ^= 1;
    }
    actual.tables = compute_array_checksum<Divider>(primes_);
    expected.output = compute_output_checksum(findings);
    require_checksums(actual, expected);
    return findings;
  }

 private:
  void prepare_primes(const Patch& patch) {
    const std::pair requested(patch.p, patch.sieve_limit);
    if (requested == prepared_) return;
    primes_.clear();
    for (const std::uint32_t prime : sieve_primes(patch.p, patch.sieve_limit)) {
      primes_.push_back(first_strike(prime, row_step(patch.p)));
    }
    primes_checksum_ = compute_array_checksum<Divider>(primes_);
    prepared_ = requested;
  }

  /// search_segment(), with any fault that is armed.
  void run_segment(Segment segment, Findings& findings, Checksums& checksums) {
    if (const auto random = injector_.take_fault(FaultSite::kInputWord)) {
      segment.first_candidate.w0 ^= 2U << *random % 31;
    }
    if (const auto random = injector_.take_fault(FaultSite::kParameters)) {
      std::uint32_t* const words[] = {&segment.row_count, &segment.report_mask, &segment.plan.chain.doublings};
      *words[*random % std::size(words)] ^= 1;
    }
    for (int count = injector_.take_launch_count(); count > 0; --count) search_segment(segment, findings, checksums);
  }

  void search_segment(const Segment& segment, Findings& findings, Checksums& checksums) const {
    const std::uint64_t row_count = segment.row_count;
    std::vector<std::uint8_t> struck(row_count);
    for (const Divider& prime : primes_) {
      for (std::uint64_t i = prime.divide(segment.first_candidate); i < row_count; i += prime.modulus) struck[i] = 1;
    }
    std::uint64_t tested = 0;
    for (std::uint64_t i = 0; i < row_count; ++i) {
      if (struck[i] != 0) continue;
      const Uint128 q = segment.first_candidate.value() + Uint128{i} * segment.step;
      IntegerPower power[] = {{segment.plan, Words::of(q)}};
      follow(segment.plan.chain, power);
      const std::uint32_t residue = power[0].finish();
      ++tested;
      if (((residue ^ 1) & segment.report_mask) != 0) continue;
      findings.reports.push_back({q, residue});
      checksums.output += hash_report(Words::of(q), residue);
    }
    findings.sieved += row_count;
    findings.tested += tested;
    checksums.segments += hash_segment(segment);
    checksums.output += hash_counts(row_count, tested);
  }

  std::pair<Exponent, std::uint32_t> prepared_;
  std::vector<Divider> primes_;
  std::uint64_t primes_checksum_ = 0;
  FaultInjector injector_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine() { return std::make_unique<CpuEngine>(); }

}  // namespace lehmer::trial
