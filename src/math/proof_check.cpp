// A state holds A as the residue to be squared, and B as its goal.
#include "math/proof_check.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/gerbicz.hpp"
#include "math/powers.hpp"
#include "math/proof_layout.hpp"
#include "math/prp_residues.hpp"

namespace lehmer {
namespace {

constexpr const char* kGoal = "goal";

/// The first link of a chain starts after the squarings that do not divide among the links.
mpz_class start_of(const Proof& proof, std::uint32_t link) {
  if (link > 0) return from_bytes(proof.residue(link - 1, 0));
  const ProofHeader& header = proof.header();
  mpz_class start = reduce(header.base, header.p);
  for (std::uint32_t i = 0; i < header.p % header.links; ++i) start = reduce(start * start, header.p);
  return start;
}

class Folding final : public Computation {
 public:
  Folding(Engine& engine, Snapshot state, std::shared_ptr<const Proof> proof, std::uint32_t link, int level)
      : engine_(engine), state_(std::move(state)), proof_(std::move(proof)), link_(link), level_(level) {
    for (int place = 0; place <= level; ++place) digest_ = chained_hash(digest_, proof_->residue(link, place));
    if (level == 0) {
      state_.values[kSquared] = start_of(*proof_, link);
      state_.values[kGoal] = from_bytes(proof_->residue(link, 0));
    }
    for (Claim& claim : claims_) {
      claim = {engine.new_residue(), engine.new_residue()};
      engine.load(*claim.start, state_.values.at(kSquared));
      engine.load(*claim.goal, state_.values.at(kGoal));
    }
  }

  void advance(std::uint64_t count) override {
    for (state_.iteration += count; count > 0; --count) fold();
  }

  std::future<Snapshot> snapshot() override {
    std::array reads{engine_.read(*claims_[0].start), engine_.read(*claims_[0].goal), engine_.read(*claims_[1].start),
                     engine_.read(*claims_[1].goal)};
    return std::async(std::launch::deferred, [state = state_, reads = std::move(reads)]() mutable {
      seal(state.values, kSquared, reads[0].get());
      state.values[kGoal] = reads[1].get();
      if (state.values.at(kSquared) != reads[2].get() || state.values.at(kGoal) != reads[3].get()) {
        throw Fault(FaultKind::kStrongCheck, "two foldings of the proof differ");
      }
      return std::move(state);
    });
  }

 private:
  struct Claim {
    std::unique_ptr<Residue> start;
    std::unique_ptr<Residue> goal;
  };

  void fold() {
    const ProofHeader& header = proof_->header();
    const bool odd = proof_span(header.p / header.links, level_) % 2 == 1;
    const std::string_view bytes = proof_->residue(link_, ++level_);
    digest_ = chained_hash(digest_, bytes);
    const mpz_class middle = from_bytes(bytes);
    for (const Claim& claim : claims_) {
      engine_.load(*middle_, middle);
      raise(engine_, *claim.start, challenge(digest_), *factor_);
      engine_.prepare(*factor_, *middle_);
      engine_.multiply(*claim.start, *factor_);
      if (odd) engine_.square(*claim.goal, 1);
      raise(engine_, *middle_, challenge(digest_), *factor_);
      engine_.prepare(*factor_, *middle_);
      engine_.multiply(*claim.goal, *factor_);
    }
  }

  Engine& engine_;
  Snapshot state_;
  std::shared_ptr<const Proof> proof_;
  std::uint32_t link_;
  int level_;
  std::string digest_;
  std::array<Claim, 2> claims_;
  std::unique_ptr<Residue> middle_ = engine_.new_residue();
  std::unique_ptr<Spectrum> factor_ = engine_.new_spectrum();
};

/// Middles that are multiples of the number's factors can fold any claim into 0 = 0.
bool is_void(const Snapshot& state) { return state.values.at(kSquared) == 0; }
bool holds(const Snapshot& state) { return !is_void(state) && state.values.at(kSquared) == state.values.at(kGoal); }

}  // namespace

ProofCheck::ProofCheck(const ProofHeader& header, std::uint64_t first)
    : p_(header.p),
      power_(header.power),
      per_link_(power_ + proof_span(header.p / header.links, header.power)),
      first_(first),
      last_(first + header.links * per_link_) {}

void ProofCheck::forget(Values& values) {
  values.erase(kSquared);
  values.erase(kGoal);
}

void ProofCheck::check(const Snapshot& state) const {
  if (state.iteration == first_) return;
  static_cast<void>(residue_of(state, kGoal, p_));
  if (value_of(state, kSquared) != 0 || offset(state) == 0 || offset(state) > power_) check_sealed(state, kSquared, p_);
}

Phase ProofCheck::phase(const Snapshot& state) const {
  const std::uint64_t start = state.iteration - offset(state);
  if (state.iteration > first_ && (offset(state) == 0 ? state.iteration >= last_ || !holds(state) : is_void(state))) {
    return {state.iteration, state.iteration};
  }
  return needs_proof(state) ? Phase{start, start + power_, "folding"}
                            : Phase{start + power_, start + per_link_, "verification"};
}

bool ProofCheck::has_passed(const Snapshot& state) const { return state.iteration == last_ && holds(state); }

std::unique_ptr<Computation> ProofCheck::take_up(Engine& engine, const Snapshot& state,
                                                 std::shared_ptr<const Proof> proof) const {
  if (!needs_proof(state) || state.iteration == last_)
    return std::make_unique<CheckedSquaring>(engine, state, phase(state).last);
  return std::make_unique<Folding>(engine, state, std::move(proof), (state.iteration - first_) / per_link_,
                                   offset(state));
}

Verification::Verification(std::shared_ptr<const Proof> proof, EngineSource& engines)
    : EngineJob(proof->header().p, engines), proof_(std::move(proof)), check_(proof_->header(), 0) {}

std::string Verification::describe(const Snapshot& /*state*/) const {
  return fmt::format("Verification of a proof of power {} for {}", proof_->header().power, subject());
}

std::string Verification::describe_checks(const Snapshot& /*state*/) const {
  return "The folds are done twice, and Gerbicz checks cover the squarings.";
}

std::uint64_t Verification::res64(const Snapshot& state) const { return lehmer::res64(state.values.at(kSquared)); }

Result Verification::conclude(const Snapshot& state, const FaultCounts& faults) const {
  Result result = verdict_on(*proof_, has_passed(state) ? "" : "its residues do not fit together");
  add_gerbicz_fields(result, faults);
  return result;
}

Result verdict_on(const Proof& proof, std::string_view flaw) {
  const ProofHeader& header = proof.header();
  Result result{{{"exponent", header.p}, {"power", static_cast<std::uint64_t>(header.power)}, {"valid", flaw.empty()}},
                flaw.empty() ? "The proof is valid." : fmt::format("the proof is invalid: {}", flaw)};
  if (!flaw.empty() || header.base != 3) return result;
  const mpz_class residue = prp_residue(ResidueType::kFermat, from_bytes(proof.residue(header.links - 1, 0)), header.p);
  result.fields.emplace_back("res64", res64_text(res64(residue)));
  result.summary += residue == 1 ? fmt::format(" M{} is a probable prime.", header.p)
                                 : fmt::format(" M{} is composite: res64 {}.", header.p, res64_text(res64(residue)));
  return result;
}

}  // namespace lehmer
