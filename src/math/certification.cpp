// Every state carries the hash of the start.
#include "math/certification.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/mersenne.hpp"
#include "math/gerbicz.hpp"
#include "math/proof_format.hpp"

namespace lehmer {
namespace {

constexpr const char* kStart = "start";

/// Written in hex, it has the digest's last byte first, as PrimeNet wants it.
mpz_class hash_of(const mpz_class& residue, Exponent p) { return from_bytes(chained_hash({}, to_bytes(residue, p))); }

}  // namespace

Certification::Certification(const CertOrder& order, mpz_class start, EngineSource& engines)
    : EngineJob(order.p, engines), squarings_(order.squarings), first_{0, {{kStart, hash_of(start, order.p)}}} {
  seal(first_.values, kSquared, std::move(start));
}

void Certification::check(const Snapshot& state) const {
  check_sealed(state, kSquared, exponent());
  if (value_of(state, kStart) != first_.values.at(kStart))
    throw Fault(FaultKind::kImpossibleState, "it began from another start value");
}

std::string Certification::describe(const Snapshot& /*state*/) const {
  return fmt::format("Certification for {} in {} squarings", subject(), squarings_);
}

std::string Certification::describe_checks(const Snapshot& /*state*/) const { return kGerbiczText; }

std::uint64_t Certification::res64(const Snapshot& state) const { return lehmer::res64(state.values.at(kSquared)); }

Result Certification::conclude(const Snapshot& state, const FaultCounts& faults) const {
  const std::string hash = fmt::format("{:0>64}", hash_of(state.values.at(kSquared), exponent()).get_str(-16));
  Result result{{{"exponent", exponent()}, {"worktype", "Cert"}, {"sha3-hash", hash}, {"squarings", squarings_}},
                fmt::format("The certification for {} is done: hash {}.", subject(), hash)};
  add_gerbicz_fields(result, faults);
  return result;
}

std::unique_ptr<Computation> Certification::take_up(Engine& engine, const Snapshot& state) {
  return std::make_unique<CheckedSquaring>(engine, state, squarings_);
}

}  // namespace lehmer
