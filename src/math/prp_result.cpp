// The fields are PrimeNet's, in Prime95's order.
#include "math/prp_result.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/gerbicz.hpp"

namespace lehmer {

Result make_prp_result(const PrpOrder& order, ResidueType type, const mpz_class& residue, bool is_prime,
                       const FaultCounts& faults) {
  constexpr int kLongResidueBits = 2048;
  const bool is_cofactor = !order.known_factors.empty();
  const mpz_class low_bits = residue & mersenne(kLongResidueBits);
  const std::string short_residue = res64_text(res64(residue));
  const std::string name = fmt::format("{}M{}", is_cofactor ? "The cofactor of " : "", order.p);
  Result result{
      {{"status", is_prime ? "P" : "C"},
       {"exponent", order.p},
       {"worktype", "PRP-3"},
       {"res64", short_residue},
       {"residue-type", static_cast<std::uint64_t>(type)},
       {"res2048", fmt::format("{:0>{}}", low_bits.get_str(-16), kLongResidueBits / 4)},
       {"shift-count", 0U}},
      is_prime ? name + " is a probable prime!" : fmt::format("{} is composite: res64 {}.", name, short_residue),
      is_prime && !is_cofactor};
  if (is_cofactor) result.fields.emplace_back("known-factors", in_decimal(order.known_factors));
  add_gerbicz_fields(result, faults);
  return result;
}

}  // namespace lehmer
