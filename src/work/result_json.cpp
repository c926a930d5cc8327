// Fields keep their order, for the people who read them too.
#include "work/result_json.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <variant>

#include "job/checksum.hpp"
#include "job/notation.hpp"

namespace lehmer {
namespace {

using Json = nlohmann::ordered_json;

/// PrimeNet's number for 64-bit Linux.
constexpr int kLinux64Port = 8;

Json json_of(const auto& plain) { return plain; }

Json json_of(const Result::Object& members) {
  Json json = Json::object();
  for (const auto& [name, value] : members)
    json[name] = std::visit([](const auto& plain) { return Json(plain); }, value);
  return json;
}

Json fields_of(const Result& result) {
  Json json;
  for (const auto& [name, value] : result.fields) {
    json[name] = std::visit([](const auto& plain) { return json_of(plain); }, value);
  }
  return json;
}

Json operating_system() {
  utsname system{};
  uname(&system);
  return {{"os", system.sysname}, {"version", system.release}, {"architecture", system.machine}};
}

/// The open checksum of a trial factoring result, as mfaktc computes it. The empty fields are those of other work.
Json trial_checksum(const Json& json) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const Json& program = json["program"];
  const std::string fields =
      fmt::format("{};TF;{};{};{};{};{:d};;;{};{};{};{};{};{};{}", json["exponent"].dump(),
                  fmt::join(json.value("factors", std::vector<std::string>()), ","),
                  fmt::join(json.value("known-factors", std::vector<std::string>()), ","), json["bitlo"].dump(),
                  json["bithi"].dump(), json["rangecomplete"].get<bool>(), text(program["name"]),
                  text(program["version"]), text(program["kernel"]), text(program["details"]), text(json["os"]["os"]),
                  text(json["os"]["architecture"]), text(json["timestamp"]));
  return {{"version", 1}, {"checksum", fmt::format("{:08X}", checksum(fields))}};
}

/// Prime95 submits no other proofs.
bool is_proof_submittable(const Json& result) {
  constexpr int kMinProofPower = 5;
  return result.at("proof").at("power").get<int>() >= kMinProofPower &&
         is_proof_expected(static_cast<ResidueType>(result.at("residue-type").get<int>()));
}

}  // namespace

std::string_view program_version() { return LEHMER_VERSION; }

void require_harmless_name(std::string_view name) {
  // AutoPrimeNet looks for these anywhere in the line.
  const std::string field = fmt::format("\"{}\"", name);
  for (const std::string_view mark :
       {"CUDALucas v", "CUDAPm1 v", R"("Prime95")", R"("Mlucas")", R"("gpuowl")", R"("prpll")", R"("prmers")",
        R"("mfaktc")", R"("mfakto")", R"("cofact")", R"("gvtf")"}) {
    if (!field.contains(mark)) continue;
    throw std::invalid_argument(fmt::format("AutoPrimeNet would take the name {} for another program's", field));
  }
}

std::string result_json(const Result& result, const EngineInfo& engine, const Signature& signature,
                        std::chrono::system_clock::time_point time) {
  Json json = fields_of(result);
  const bool trial = json.value("worktype", "") == "TF";
  if (!trial) json["fft-length"] = engine.length;
  json["program"] = {
      {"name", kProgramName}, {"version", program_version()}, {"kernel", engine.name}, {"port", kLinux64Port}};
  if (trial) json["program"]["details"] = engine.name == "cpu" ? "CPU" : "CUDA";
  json["os"] = operating_system();
  json["timestamp"] = fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
  if (!signature.user.empty()) json["user"] = signature.user;
  if (!signature.computer.empty()) json["computer"] = signature.computer;
  if (!signature.aid.empty()) json["aid"] = signature.aid;
  if (trial) json["checksum"] = trial_checksum(json);
  // PrimeNet identifies a number by its exponent, or by k, b, n and c.
  if (signature.submit && (json.contains("exponent") || json.contains("n"))) {
    json["format"] = trial ? "mfaktc" : "prpll";
    if (json.contains("proof") && !is_proof_submittable(json)) json.erase("proof");
  }
  // In ASCII, whatever bytes the names hold: a reader in any locale must get past the line.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

bool is_local_result(const std::string& line) {
  const Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  return json.is_object() && !json.contains("format");
}

bool announces_proof(const std::string& line) {
  const Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  return json.contains("format") && json.contains("proof");
}

std::string fields_json(const Result& result) { return fields_of(result).dump(); }

std::string trial_json(const Job& job, const RunOutcome& outcome) {
  const EngineInfo engine = job.engine();
  const Json json{
      {"exponent", job.exponent()},
      {"iterations", outcome.good.state.iteration},
      {"res64", res64_text(job.res64(outcome.good.state))},
      {"engine", engine.name},
      {"fft-length", engine.length},
      {"max-roundoff", outcome.max_roundoff},
      {"us-per-iteration", std::chrono::duration<double, std::micro>(outcome.per_iteration).count()},
      {"error-code", error_code(outcome.good.faults)},
  };
  return json.dump();
}

}  // namespace lehmer
