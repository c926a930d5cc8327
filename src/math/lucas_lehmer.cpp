// The Lucas-Lehmer test as a job.
#include "math/lucas_lehmer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>
#include <stdexcept>
#include <utility>

#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/lucas_checks.hpp"

namespace lehmer {
namespace {

using lucas::kAdoptedAt;
using lucas::kOrigin;
using lucas::kPenultimate;
using lucas::kProduct;
using lucas::kSecondShift;
using lucas::kShift;
using lucas::kTerm;

/// Not `taken`, and not 0, which is no shift at all, unless there is no other.
Exponent random_shift(Exponent p, Exponent taken = 0) {
  if (p == 2) return 1 - taken;
  std::random_device entropy;
  Exponent shift = taken;
  while (shift == taken) shift = std::uniform_int_distribution<Exponent>(1, p - 1)(entropy);
  return shift;
}

Exponent small_value(const Snapshot& state, const char* name) {
  return static_cast<Exponent>(state.values.at(name).get_ui());
}

std::string mode_flags(bool checked, bool double_check) {
  if (checked) return double_check ? "--checked --double-check" : "--checked";
  return double_check ? "--double-check" : "neither --checked nor --double-check";
}

/// How far the strong checks of this state reach, as the end of a sentence. Empty if it has none.
std::string strong_checks(const Snapshot& state) {
  std::string text = state.values.contains(kProduct) ? "the product check" : "";
  if (state.values.contains(kSecondShift)) {
    text += fmt::format("{}a second run with shift {}", text.empty() ? "" : " and ", small_value(state, kSecondShift));
  }
  if (text.empty()) return text;
  const Exponent from = state.values.contains(kAdoptedAt) ? small_value(state, kAdoptedAt) : 0;
  return fmt::format("{} from iteration {} on", text, from);
}

}  // namespace

LucasLehmer::LucasLehmer(Exponent p, const LucasOptions& options, EngineSource& engines)
    : p_(p), options_(options), first_(p, engines) {
  if (options.second_engines != nullptr) second_.emplace(p, *options.second_engines);
}

Snapshot LucasLehmer::first_state() const {
  return adopted_state(0, reduce(4, p_), options_.shift ? *options_.shift : random_shift(p_));
}

Snapshot LucasLehmer::adopted_state(std::uint64_t iteration, mpz_class s, Exponent shift) const {
  const Exponent first_shift = doubled_shift(shift, -static_cast<std::int64_t>(iteration), p_);
  Snapshot state{iteration, {{kShift, first_shift}}};
  if (iteration > 0) state.values[kAdoptedAt] = iteration;
  if (options_.checked) state.values.insert({{kProduct, 1}, {kOrigin, s}});
  if (second_) state.values[kSecondShift] = random_shift(p_, first_shift);
  state.values[kTerm] = std::move(s);
  return state;
}

void LucasLehmer::check(const Snapshot& state) const { lucas::check_at_a_glance(state, p_); }

void LucasLehmer::require_compatible(const Snapshot& state) const {
  if (const Exponent saved = small_value(state, kShift); options_.shift && *options_.shift != saved) {
    throw std::invalid_argument(
        fmt::format("the checkpoint of M{} has shift {}, not {}: leave out --shift to resume it, or use another --dir",
                    p_, saved, *options_.shift));
  }
  const std::string saved = mode_flags(state.values.contains(kProduct), state.values.contains(kSecondShift));
  if (saved != mode_flags(options_.checked, second_.has_value())) {
    throw std::invalid_argument(fmt::format(
        "the checkpoint of M{} was made with {}: do the same to resume it, or use another --dir", p_, saved));
  }
}

Audit LucasLehmer::audit() const { return options_.checked ? lucas::product_audit(p_) : lucas::jacobi_audit(p_); }

std::string LucasLehmer::describe(const Snapshot& state) const {
  return fmt::format("Lucas-Lehmer test of M{} with shift {}", p_, small_value(state, kShift));
}

std::string LucasLehmer::describe_checks(const Snapshot& state) const {
  const std::string strong = strong_checks(state);
  return strong.empty() ? "Every iteration is verified by a checksum, and Jacobi checks run as well."
                        : fmt::format("The work is covered by a checksum on every iteration, and by {}.", strong);
}

std::uint64_t LucasLehmer::res64(const Snapshot& state) const {
  // The theorem leaves out p = 2, and 3 is prime.
  return p_ == 2 ? 0 : lehmer::res64(state.values.at(kTerm));
}

Exponent LucasLehmer::shift(const Snapshot& state) const {
  return doubled_shift(small_value(state, kShift), static_cast<std::int64_t>(state.iteration), p_);
}

Result LucasLehmer::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const bool prime = p_ == 2 || state.values.at(kTerm) == 0;
  const std::string residue = res64_text(res64(state));
  Result result{{{"status", prime ? "P" : "C"},
                 {"exponent", p_},
                 {"worktype", "LL"},
                 {"res64", residue},
                 {"shift-count", shift(state)}},
                prime ? fmt::format("M{} is prime!", p_) : fmt::format("M{} is composite: res64 {}.", p_, residue),
                prime};
  add_error_fields(result, faults);
  if (prime) {
    result.advice = fmt::format(
        "To confirm it, test it again in an empty folder, on the other engine (--engine fused or cufft), and compare "
        "the residues on the way with another program's: "
        "lehmer ll {} --dir NEW_FOLDER --engine OTHER --checked --residues-every {}",
        p_, std::llround(std::pow(10, std::floor(std::log10(std::max(p_ / 10, 1U))))));
  }
  return result;
}

void LucasLehmer::restore(const Snapshot& state) {
  const mpz_class& s = state.values.at(kTerm);
  first_.load(state.iteration, small_value(state, kShift), s, options_.checked ? &state.values.at(kProduct) : nullptr);
  if (second_) second_->load(state.iteration, small_value(state, kSecondShift), s, nullptr);
  constants_.values.clear();
  for (const char* name : {kShift, kSecondShift, kOrigin, kAdoptedAt}) {
    if (state.values.contains(name)) constants_.values[name] = state.values.at(name);
  }
}

void LucasLehmer::advance(std::uint64_t count) {
  const std::uint64_t end = first_.iteration() + count;
  if (first_.iteration() < total_iterations() && end >= total_iterations()) {
    square(total_iterations() - 1 - first_.iteration());
    penultimate_ = first_.read_term();
  }
  square(end - first_.iteration());
}

std::future<Snapshot> LucasLehmer::snapshot() {
  std::map<std::string, std::future<mpz_class>> reads;
  reads[kTerm] = first_.read_term();
  if (options_.checked) reads[kProduct] = first_.read_product();
  const bool last = first_.iteration() == total_iterations();
  return std::async(
      std::launch::deferred, [state = Snapshot{first_.iteration(), constants_.values}, reads = std::move(reads),
                              second = second_ ? second_->read_term() : std::future<mpz_class>(),
                              penultimate = last ? penultimate_ : std::shared_future<mpz_class>()]() mutable {
        for (auto& [name, read] : reads) state.values[name] = read.get();
        if (penultimate.valid()) state.values[kPenultimate] = penultimate.get();
        if (second.valid() && second.get() != state.values.at(kTerm)) {
          throw Fault(FaultKind::kStrongCheck, fmt::format("the two runs differ at iteration {}", state.iteration));
        }
        return std::move(state);
      });
}

Health LucasLehmer::sync() {
  Health health = first_.sync();
  if (second_) {
    const Health other = second_->sync();
    health.invalid = health.invalid || other.invalid;
    health.checksum_mismatch = health.checksum_mismatch || other.checksum_mismatch;
    if (other.max_roundoff > health.max_roundoff || std::isnan(other.max_roundoff)) {
      health.max_roundoff = other.max_roundoff;
    }
  }
  return health;
}

bool LucasLehmer::change_length(LengthChange change) {
  // Where two runs differ, there is no telling which is to blame.
  const bool second = second_ && second_->change_length(change);
  return first_.change_length(change) || second;
}

void LucasLehmer::release() {
  first_.release();
  if (second_) second_->release();
}

void LucasLehmer::square(std::uint64_t count) {
  first_.advance(count);
  if (second_) second_->advance(count);
}

}  // namespace lehmer
