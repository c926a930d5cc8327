// From the user's settings to the runner's policy, and the values that flags and ini keys share.
#include "cli/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "job/order.hpp"
#include "work/user_text.hpp"

namespace lehmer {

bool Settings::touches_no_file() const {
  const auto* const job = std::get_if<OneJob>(&command.action);
  return show_status || (job != nullptr && (job->iterations || inject_fault)) ||
         std::holds_alternative<VerifyProof>(command.action);
}

void Settings::apply_to(RunPolicy& policy) const {
  policy.report_every = report_every;
  policy.save_every = save_every;
  policy.roundoff_limit = error_limit / 100.0;
  policy.polite_iterations = polite ? polite_iterations : 0;
  policy.copies_folder = save_all ? command.in_folder(save_folder) : "";
}

std::uint64_t parse_iterations(std::string_view what, std::string_view text, std::uint64_t least) {
  return parse_unsigned(what, text, least, kMostIterations);
}

int parse_proof_power(std::string_view what, std::string_view text) {
  return parse_number(what, text, 0, kLargestProofPower);
}

int parse_error_limit(std::string_view what, std::string_view text) {
  return std::min(parse_number(what, text, 1, kLargestErrorLimit), kSafeErrorLimit);
}

std::optional<std::uint32_t> parse_length_or_zero(std::string_view what, std::string_view text) {
  return text == "0" ? std::nullopt : std::optional(parse_length(what, text));
}

std::filesystem::path parse_path(std::string_view what, std::string_view text) {
  if (text.empty()) throw std::invalid_argument(fmt::format("{} must not be empty", what));
  return text;
}

}  // namespace lehmer
