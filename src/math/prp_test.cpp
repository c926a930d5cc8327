// A state names its part, and the iteration after which that began. Each part's computation knows nothing of the
// others: move_on() turns the state that ends one part into the first of the next.
#include "math/prp_test.hpp"

#include <fmt/format.h>

#include <utility>

#include "engine/mersenne.hpp"
#include "math/proof_builder.hpp"
#include "math/proof_check.hpp"
#include "math/proof_layout.hpp"
#include "math/prp_residues.hpp"
#include "math/prp_result.hpp"
#include "math/prp_squaring.hpp"

namespace lehmer {
namespace {

/// Checkpoints store these numbers.
enum class Part : std::uint8_t { kTest = 0, kBuilding = 1, kVerifying = 2, kDone = 3 };

constexpr const char* kPart = "stage";
constexpr const char* kBegan = "began";
constexpr const char* kProofPower = "power";  ///< While testing, the one wanted.
constexpr const char* kFailures = "failed-proofs";
constexpr const char* kLast = "last";  ///< The residue after p squarings, from then on. It is sealed.
constexpr const char* kMd5 = "md5";    ///< Of the proof that is being verified. 0 if it could not be written.

constexpr const char* kFailureText = "the proof has failed its verification";

Part part_of(const Snapshot& state) {
  return static_cast<Part>(number_of(state, kPart, static_cast<int>(Part::kDone)));
}
int power_of(const Snapshot& state) { return static_cast<int>(number_of(state, kProofPower, kLargestProofPower)); }
std::uint64_t start_of(const Snapshot& state) { return number_of(state, kBegan, state.iteration); }

/// With a power of 0, the job is done.
void begin(Snapshot& state, Part part, int power) {
  state.values[kPart] = static_cast<int>(power > 0 ? part : Part::kDone);
  state.values[kBegan] = state.iteration;
  state.values[kProofPower] = power;
}

ProofCheck check_of(const Snapshot& state, Exponent p) { return {{p, power_of(state)}, start_of(state)}; }

/// A cofactor's proof has another header than the whole number's, and must not replace it.
std::string proof_name(const PrpOrder& order, int power) {
  const std::string sum = md5(proof_header_text(order.p, power, order.known_factors)).get_str(16);
  return fmt::format("{}-{}{}.proof", order.p, power, order.known_factors.empty() ? "" : "-" + sum.substr(0, 8));
}

/// Counts iterations and does none. It asks to be read at once.
class Idling final : public Computation {
 public:
  explicit Idling(Snapshot state) : state_(std::move(state)) {}
  void advance(std::uint64_t count) override { state_.iteration += count; }
  std::future<Snapshot> snapshot() override {
    return std::async(std::launch::deferred, [state = state_] { return state; });
  }
  [[nodiscard]] bool has_news() const override { return true; }

 private:
  Snapshot state_;
};

/// Passes each snapshot of a computation through `after`, and calls `meanwhile` on the driving thread.
class Watched final : public Computation {
 public:
  Watched(std::unique_ptr<Computation> inner, std::function<void(Snapshot&)> after, std::function<void()> meanwhile)
      : inner_(std::move(inner)), after_(std::move(after)), meanwhile_(std::move(meanwhile)) {}

  void advance(std::uint64_t count) override {
    meanwhile_();
    inner_->advance(count);
    meanwhile_();
  }
  std::future<Snapshot> snapshot() override {
    return std::async(std::launch::deferred, [inner = inner_->snapshot(), after = after_]() mutable {
      Snapshot state = inner.get();
      after(state);
      return state;
    });
  }
  [[nodiscard]] bool has_news() const override { return inner_->has_news(); }

 private:
  std::unique_ptr<Computation> inner_;
  std::function<void(Snapshot&)> after_;
  std::function<void()> meanwhile_;
};

}  // namespace

PrpTest::PrpTest(PrpOrder order, PrpOptions options, EngineSource& engines)
    : EngineJob(order.p, engines),
      order_(std::move(order)),
      options_(std::move(options)),
      archive_(std::make_unique<ProofArchive>(order_.p, options_.blobs, options_.proof_disk_bytes)) {}

Snapshot PrpTest::first_state() const {
  // 2^2 - 1 is the base itself, which the test leaves out. It is given the residue of a prime.
  if (order_.p == 2) {
    Snapshot state = tested_state(2, 1, 0);
    state.iteration = 0;
    begin(state, Part::kDone, 0);
    return state;
  }
  Snapshot state{0,
                 {{kPart, 0}, {kBegan, 0}, {kProofPower, options_.proof_power.value_or(usual_proof_power(order_.p))}}};
  seal(state.values, kSquared, 3);
  return state;
}

Snapshot PrpTest::tested_state(Exponent p, mpz_class last_residue, int power) {
  Snapshot state{p, {{kFailures, 0}}};
  seal(state.values, kLast, std::move(last_residue));
  begin(state, Part::kBuilding, power);
  return state;
}

void PrpTest::check(const Snapshot& state) const {
  const Exponent p = order_.p;
  const Part part = part_of(state);
  if (part == Part::kTest) {
    static_cast<void>(power_of(state));
    if (state.iteration >= p && !options_.last_iteration)
      throw Fault(FaultKind::kImpossibleState, "it is past its stage");
    return check_sealed(state, kSquared, p);
  }
  check_sealed(state, kLast, p);
  static_cast<void>(number_of(state, kFailures));
  if (is_strong(order_.type) && p > 2) check_sealed(state, PrpSquaring::kPenultimate, p);
  if (!order_.known_factors.empty()) static_cast<void>(number_of(state, PrpSquaring::kCofactorPasses, 1));
  if (part == Part::kBuilding) ProofBuilder::check(state, start_of(state), p);
  if (part == Part::kVerifying) check_of(state, p).check(state);
  if (part == Part::kDone && power_of(state) > 0) static_cast<void>(value_of(state, kMd5));
}

Phase PrpTest::phase(const Snapshot& state) const {
  switch (part_of(state)) {
    case Part::kTest:
      return {0, options_.last_iteration.value_or(order_.p)};
    case Part::kBuilding: {
      Phase phase = ProofBuilder::phase(start_of(state), power_of(state), state.iteration);
      phase.announcement = fmt::format("Building a proof of power {}.", power_of(state));
      return phase;
    }
    case Part::kVerifying:
      return check_of(state, order_.p).phase(state);
    case Part::kDone:
      break;
  }
  return {state.iteration, state.iteration};
}

std::unique_ptr<Computation> PrpTest::take_up(Engine& engine, const Snapshot& state) {
  std::unique_ptr<Computation> computation;
  const Part part = part_of(state);
  if (part == Part::kTest) {
    Snapshot start = state;
    start.values[kProofPower] = options_.proof_power.value_or(power_of(state));
    archive_->plan(power_of(start), start.iteration);
    computation = std::make_unique<PrpSquaring>(engine, start, phase(state).last, order_, *archive_);
  } else if (part == Part::kDone || wants_less_than(state)) {
    computation = std::make_unique<Idling>(state);
  } else if (part == Part::kBuilding) {
    computation = take_up_building(engine, state);
  } else {
    computation = take_up_verification(engine, state);
  }
  return std::make_unique<Watched>(
      std::move(computation), [this](Snapshot& reached) { move_on(reached); },
      [this] {
        for (const std::string& note : archive_->take_notes()) options_.tell(note);
        if (proof_failed_.exchange(false)) throw Fault(FaultKind::kStrongCheck, kFailureText);
      });
}

/// Each level takes one more residue of the card's memory.
std::unique_ptr<Computation> PrpTest::take_up_building(Engine& engine, const Snapshot& state) {
  archive_->settle_on(power_of(state));
  try {
    return std::make_unique<ProofBuilder>(engine, state, start_of(state), power_of(state), state.values.at(kLast),
                                          *archive_);
  } catch (const OutOfMemory&) {
    archive_->tell("The card has no memory for another level of the proof.");
    Snapshot stuck = state;
    stuck.values[ProofBuilder::kLevelsMade] = ProofBuilder::level_after(state.iteration - start_of(state));
    return std::make_unique<Idling>(std::move(stuck));
  }
}

/// What is verified is what the disk gives back of the file that will be sent.
std::unique_ptr<Computation> PrpTest::take_up_verification(Engine& engine, Snapshot state) {
  const ProofCheck check = check_of(state, order_.p);
  if (!check.needs_proof(state)) return check.take_up(engine, state, nullptr);
  const int power = power_of(state);
  std::optional<std::string> bytes =
      proof_header_text(order_.p, power, order_.known_factors) + to_bytes(state.values.at(kLast), order_.p);
  for (int level = 0; level < power && bytes; ++level) {
    const std::optional<mpz_class> middle = archive_->middle(level);
    bytes = middle ? std::optional(std::move(*bytes) + to_bytes(*middle, order_.p)) : std::nullopt;
  }
  const bool written = bytes && archive_->keep_proof(proof_name(order_, power), *bytes) == bytes;
  state.values[kMd5] = written ? md5(*bytes) : 0;
  if (!written) return std::make_unique<Idling>(std::move(state));
  return check.take_up(engine, state, std::make_shared<Proof>(std::move(*bytes)));
}

bool PrpTest::wants_less_than(const Snapshot& state) const {
  return options_.proof_power && *options_.proof_power < power_of(state);
}

/// Runs on the thread that takes the snapshot.
void PrpTest::move_on(Snapshot& state) const {
  const Part part = part_of(state);
  if (part == Part::kTest && state.iteration == order_.p && !options_.last_iteration) {
    Snapshot next = tested_state(order_.p, std::move(state.values.extract(kSquared).mapped()), archive_->power());
    next.values.merge(state.values);
    state = std::move(next);
  } else if ((part == Part::kBuilding || part == Part::kVerifying) && wants_less_than(state)) {
    ProofBuilder::forget(state.values);
    ProofCheck::forget(state.values);
    begin(state, Part::kBuilding, *options_.proof_power);
  } else if (part == Part::kBuilding && state.values.contains(ProofBuilder::kLevelsMade)) {
    const int levels = static_cast<int>(number_of(state, ProofBuilder::kLevelsMade));
    if (levels > 0 && levels < power_of(state))
      archive_->tell(fmt::format("The proof's power is lowered to {}.", levels));
    ProofBuilder::forget(state.values);
    begin(state, Part::kVerifying, levels);
  } else if (part == Part::kVerifying) {
    judge_proof(state);
  }
}

void PrpTest::judge_proof(Snapshot& state) const {
  const ProofCheck check = check_of(state, order_.p);
  const int power = power_of(state);
  if (const mpz_class& sum = state.values.at(kMd5); sum != 0) {
    if (check.phase(state).last > state.iteration) return;
    if (check.has_passed(state) && md5(archive_->proof(proof_name(order_, power)).value_or("")) == sum) {
      ProofCheck::forget(state.values);
      return begin(state, Part::kDone, power);
    }
  }
  ProofCheck::forget(state.values);
  begin(state, Part::kBuilding, state.values.at(kFailures)++ == 0 ? power : power - 1);
  proof_failed_ = true;
  if (part_of(state) == Part::kDone) archive_->tell(fmt::format("There is no proof: {}.", kFailureText));
}

std::string PrpTest::describe(const Snapshot& /*state*/) const {
  const std::size_t known = order_.known_factors.size();
  return fmt::format("PRP test of {}{}", subject(),
                     known == 0 ? "" : fmt::format(" less {} known factor{}", known, known == 1 ? "" : "s"));
}

std::string PrpTest::describe_checks(const Snapshot& /*state*/) const { return kGerbiczText; }

mpz_class PrpTest::reported_residue(const Snapshot& state) const {
  if (order_.p == 2) return 1;
  return prp_residue(order_.type, state.values.at(is_strong(order_.type) ? PrpSquaring::kPenultimate : kLast),
                     order_.p);
}

std::uint64_t PrpTest::res64(const Snapshot& state) const {
  return lehmer::res64(part_of(state) == Part::kTest ? state.values.at(kSquared) : reported_residue(state));
}

Result PrpTest::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const Exponent p = order_.p;
  const bool whole = order_.known_factors.empty();
  const mpz_class residue = reported_residue(state);
  const bool prime = whole ? p == 2 || is_that_of_a_prime(order_.type, residue, p)
                           : state.values.at(PrpSquaring::kCofactorPasses) == 1;
  // Without known factors, types 5 and 1 are the same value, and PrimeNet compares it as type 1.
  const ResidueType type = whole && order_.type == ResidueType::kCofactor ? ResidueType::kFermat : order_.type;
  Result result = make_prp_result(order_, type, residue, prime, faults);
  if (result.discovery) result.advice = fmt::format("To prove it prime, run: lehmer ll {} --checked", p);

  for (const std::string& note : archive_->take_notes()) result.summary.insert(0, note + " ");
  if (const int power = power_of(state); power > 0) {
    result.proof = proof_name(order_, power);
    result.fields.emplace_back("proof",
                               Result::Object{{"version", 2U},
                                              {"power", static_cast<std::uint64_t>(power)},
                                              {"hashsize", 64U},
                                              {"md5", fmt::format("{:0>32}", state.values.at(kMd5).get_str(16))}});
    result.summary += fmt::format(" Its proof, {}, has been verified.", result.proof);
  }
  return result;
}

}  // namespace lehmer
