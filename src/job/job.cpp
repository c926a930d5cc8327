// What all jobs do with their states and results.
#include "job/job.hpp"

#include <fmt/core.h>

#include "engine/mersenne.hpp"

namespace lehmer {
namespace {

[[noreturn]] void reject(std::string_view name, const char* flaw) {
  throw Fault(FaultKind::kImpossibleState, fmt::format("its value '{}' is {}", name, flaw));
}

}  // namespace

void add_error_fields(Result& result, const FaultCounts& faults, Result::Object errors) {
  result.fields.emplace_back("error-code", error_code(faults));
  for (const auto& [name, count] : named_errors(faults)) errors[name] = count;
  if (!errors.empty()) result.fields.emplace_back("errors", std::move(errors));
}

const mpz_class& value_of(const Snapshot& state, std::string_view name) {
  const auto found = state.values.find(std::string(name));
  if (found == state.values.end()) reject(name, "missing");
  return found->second;
}

std::uint64_t number_of(const Snapshot& state, std::string_view name, std::uint64_t most) {
  const mpz_class& value = value_of(state, name);
  if (value > most) reject(name, "too large");
  return value.get_ui();
}

const mpz_class& residue_of(const Snapshot& state, std::string_view name, Exponent p) {
  const mpz_class& x = value_of(state, name);
  if (!is_reduced(x, p)) reject(name, "not reduced");
  return x;
}

}  // namespace lehmer
