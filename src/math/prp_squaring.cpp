// With F the product of the known factors, the cofactor passes if 3^(N+1) = 3^(F+1) modulo N / F, that is, if F times
// their difference is 0 modulo N.
#include "math/prp_squaring.hpp"

#include <algorithm>
#include <utility>

#include "engine/mersenne.hpp"
#include "math/known_factors.hpp"
#include "math/powers.hpp"
#include "math/proof_layout.hpp"
#include "math/prp_residues.hpp"

namespace lehmer {

PrpSquaring::PrpSquaring(Engine& engine, const Snapshot& state, std::uint64_t last, const PrpOrder& order,
                         ProofArchive& archive)
    : CheckedSquaring(engine, state, last),
      engine_(engine),
      order_(order),
      archive_(archive),
      points_(proof_points(order.p, archive.power())) {}

void PrpSquaring::advance(std::uint64_t count) {
  const std::uint64_t end = iteration() + count;
  for (auto point = std::ranges::upper_bound(points_, iteration());
       point != points_.end() && *point <= std::min<std::uint64_t>(end, order_.p - 1); ++point) {
    CheckedSquaring::advance(*point - iteration());
    passed_[*point] = {peek(), peek()};
  }
  if (is_strong(order_.type) && iteration() < order_.p && end == order_.p) {
    CheckedSquaring::advance(end - 1 - iteration());
    penultimate_ = peek();
  }
  CheckedSquaring::advance(end - iteration());
}

bool PrpSquaring::has_news() const {
  return passed_.size() * residue_bytes(order_.p) > ProofArchive::get_max_pending_bytes();
}

std::future<Snapshot> PrpSquaring::snapshot() {
  std::future<Snapshot> checked = CheckedSquaring::snapshot();
  std::vector<mpz_class> powers;
  const mpz_class factors = product_of(order_.known_factors);
  const auto power = [&] { return engine_.read(*power_of_three(engine_, factors + 1)).get(); };
  if (iteration() == order_.p && factors > 1) powers = {power(), power()};
  return std::async(std::launch::deferred, [checked = std::move(checked), passed = std::exchange(passed_, {}),
                                            penultimate = std::move(penultimate_), powers = std::move(powers), factors,
                                            p = order_.p, &archive = archive_]() mutable {
    Snapshot state = checked.get();
    const mpz_class& x = state.values.at(kSquared);
    if (penultimate.valid()) {
      seal(state.values, kPenultimate, penultimate.get());
      const mpz_class& root = state.values.at(kPenultimate);
      if (reduce(root * root, p) != x)
        throw Fault(FaultKind::kStrongCheck, "the last residue is not the square of the one before");
    }
    if (!powers.empty()) {
      if (powers[0] != powers[1] || powers[0] == 0)
        throw Fault(FaultKind::kStrongCheck, "two powerings for the cofactor differ");
      state.values[kCofactorPasses] = reduce((x - powers[0]) * factors, p) == 0 ? 1 : 0;
    }
    std::map<std::uint64_t, mpz_class> residues;
    for (auto& [point, reads] : passed) {
      const mpz_class& residue = residues[point] = reads[0].get();
      if (residue != reads[1].get()) throw Fault(FaultKind::kStrongCheck, "two reads of a proof's residue differ");
    }
    archive.store_residues(std::move(residues), /*is_last_call=*/state.iteration == p);
    return state;
  });
}

}  // namespace lehmer
