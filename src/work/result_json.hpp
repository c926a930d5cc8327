// What programs read of a run: one JSON object on one line, laid out in docs/queue.md.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "job/job.hpp"
#include "job/order.hpp"
#include "work/job_run.hpp"

namespace lehmer {

inline constexpr std::string_view kProgramName = "lehmer";

/// Such as "0.2.0".
[[nodiscard]] std::string_view program_version();

/// Whose result it is.
struct Signature {
  std::string user;
  std::string computer;
  std::string aid;
  /// Whether the result is meant for PrimeNet. It then gets the field `format`, provided that PrimeNet knows the
  /// number.
  bool submit = false;
};

/// Throws std::invalid_argument if AutoPrimeNet would take a result with this name in it for another program's.
void require_harmless_name(std::string_view name);

/// A finished job's line for the results file, in PrimeNet's form.
[[nodiscard]] std::string result_json(const Result& result, const EngineInfo& engine, const Signature& signature,
                                      std::chrono::system_clock::time_point time);

/// Whether `line` is a result without the field `format`, which must stay out of the files that AutoPrimeNet sends.
[[nodiscard]] bool is_local_result(const std::string& line);
/// Whether PrimeNet takes a proof with a PRP result of this residue type.
[[nodiscard]] inline bool is_proof_expected(ResidueType type) {
  return type == ResidueType::kFermat || type == ResidueType::kCofactor;
}
/// Whether `line` tells PrimeNet to expect a proof.
[[nodiscard]] bool announces_proof(const std::string& line);

/// The fields alone.
[[nodiscard]] std::string fields_json(const Result& result);

/// The figures of a run of a set number of iterations.
[[nodiscard]] std::string trial_json(const Job& job, const RunOutcome& outcome);

}  // namespace lehmer
