// The commands that run one job, such as "lehmer tf P FROM TO", and the orders that their words give.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/command.hpp"
#include "job/order.hpp"

namespace lehmer {

/// The flags that go into an order.
struct JobFlags {
  std::optional<Exponent> shift;
  std::optional<ResidueType> residue_type;
  Factors known_factors;
  std::optional<std::uint64_t> b1;
  std::optional<std::uint64_t> b2;
  std::optional<double> factored_bits;
  std::optional<std::uint64_t> curves;
  std::optional<std::uint64_t> sigma;
  std::filesystem::path save_file;
};

struct Verb {
  std::string name;
  std::string_view subjects;  ///< A word for each that follows the name.
  std::string_view help;
  std::string_view needs;  ///< The subjects in words.
  std::string_view example;
  /// Null for the verification of a proof. Throws std::invalid_argument.
  Order (*order)(const std::vector<std::string>& subjects, const JobFlags& flags);
};

[[nodiscard]] std::span<const Verb> verbs();

/// Digits, or a form such as 11e6 or 2.5e5. Throws std::invalid_argument.
[[nodiscard]] std::uint64_t parse_large_number(std::string_view what, std::string_view text);

/// Puts what standard input holds in the place of a number that was given as "-".
void read_standard_input(Command& command);

}  // namespace lehmer
