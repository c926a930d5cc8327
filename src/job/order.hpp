// What a job is to compute, as a work line or a command says it. An order is as the user gave it, and is not yet known
// to make sense.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/engine.hpp"

namespace lehmer {

using Factors = std::vector<mpz_class>;

struct LucasOrder {
  Exponent p = 0;
  std::optional<Exponent> shift{};  ///< Else a checkpoint's, or a random one.
  bool second_test = false;         ///< GIMPS has a first result, and does the comparing itself.

  bool operator==(const LucasOrder&) const = default;
};

/// PrimeNet's numbers for what a PRP test reports, with N = 2^p - 1.
enum class ResidueType : std::uint8_t {
  kFermat = 1,         ///< 3^(N-1)
  kStrong = 2,         ///< 3^((N-1)/2)
  kFermatVariant = 3,  ///< 3^(N+1)
  kStrongVariant = 4,  ///< 3^((N+1)/2)
  kCofactor = 5,       ///< As kFermat, with the verdict on N less its known factors.
};

[[nodiscard]] inline ResidueType usual_type(const Factors& known_factors) {
  return known_factors.empty() ? ResidueType::kFermat : ResidueType::kCofactor;
}

inline constexpr int kLargestProofPower = 13;

struct PrpOrder {
  Exponent p = 0;
  ResidueType type = ResidueType::kFermat;
  Factors known_factors{};

  bool operator==(const PrpOrder&) const = default;
};

/// The squarings by which PrimeNet has a proof certified.
struct CertOrder {
  Exponent p = 0;
  std::uint64_t squarings = 0;

  bool operator==(const CertOrder&) const = default;
};

struct Pm1Order {
  Exponent p = 0;
  std::optional<std::uint64_t> b1{};      ///< Else chosen.
  std::optional<std::uint64_t> b2{};      ///< Else chosen. 0 or B1: no stage 2.
  std::optional<double> factored_bits{};  ///< How far trial factoring has gone, if that is known.
  double tests_saved = 1;                 ///< By a factor.
  Factors known_factors{};

  bool operator==(const Pm1Order&) const = default;
};

/// The largest that is read at all. A smaller one that no kernel reaches is refused later, with that reason.
inline constexpr int kLargestBitLevel = 999;

struct TrialOrder {
  Exponent p = 0;
  int from_bits = 0;
  int to_bits = 0;
  Factors known_factors{};  ///< Not reported. They do not change the search, so they are no part of the job's name.

  bool operator==(const TrialOrder&) const = default;
};

struct EcmOrder {
  Exponent p = 0;        ///< From a work line: the number is 2^p - 1, less the known factors. Else 0.
  std::string number{};  ///< From a command: a decimal number or an expression.
  Factors known_factors{};
  std::uint64_t b1 = 0;
  std::optional<std::uint64_t> b2{};      ///< Else chosen. 0: no stage 2.
  std::optional<std::uint64_t> curves{};  ///< Else chosen.
  std::optional<std::uint64_t> sigma{};   ///< Of the first curve: Suyama's in a work line, else parametrisation 3.
  std::filesystem::path save_file{};
  bool plus_one = false;  ///< From a work line: the number is 2^p + 1, less the known factors.

  bool operator==(const EcmOrder&) const = default;
};

using Order = std::variant<LucasOrder, PrpOrder, CertOrder, Pm1Order, TrialOrder, EcmOrder>;

/// 0 for an order that names none.
[[nodiscard]] Exponent exponent_of(const Order& order);

/// The kind, the exponent, and whatever else makes it another job, such as "ll-127" or "tf-1009-60-61". It names the
/// job's files, and finds its work line again after others have reworded that.
[[nodiscard]] std::string job_name(const Order& order);

/// In decimal, as results have them.
[[nodiscard]] std::vector<std::string> in_decimal(const Factors& factors);

}  // namespace lehmer
