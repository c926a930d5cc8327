// The header and the size are judged before the rest is read, and each residue before a card is asked for.
#include "app/verify_proof.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>

#include "math/proof_check.hpp"
#include "math/proof_layout.hpp"
#include "storage/file.hpp"
#include "work/job_run.hpp"
#include "work/result_json.hpp"
#include "work/supervisor.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

/// A fold, done twice, in squarings.
constexpr std::uint64_t kFoldCost = 450;

std::shared_ptr<const Proof> read_proof(const std::filesystem::path& file) {
  try {
    const std::uint64_t size = file_size(file);
    static_cast<void>(read_proof_header(read_file_prefix(file, kLongestProofHeader), size));
    return std::make_shared<Proof>(read_file(file, size));
  } catch (const std::system_error& error) {
    throw std::invalid_argument(fmt::format("cannot read {}: {}", quote(file.string()), error.code().message()));
  } catch (const std::invalid_argument& refusal) {
    throw std::invalid_argument(
        fmt::format("{} is no proof that can be verified: {}", quote(file.string()), refusal.what()));
  }
}

std::string flaw_at_a_glance(const Proof& proof) {
  const ProofHeader& header = proof.header();
  for (std::uint32_t link = 0; link < header.links; ++link) {
    for (int place = 0; place <= header.power; ++place) {
      const std::string_view flaw = flaw_of_residue(proof.residue(link, place), header.p);
      if (!flaw.empty()) return fmt::format("one of its residues is {}", flaw);
    }
  }
  return {};
}

void tell(const Result& verdict, bool valid, Observer& observer) {
  observer.result(fields_json(verdict));
  if (!valid) throw std::runtime_error(verdict.summary);
  observer.note(verdict.summary);
}

}  // namespace

void verify_proof(const std::filesystem::path& file, const Workshop& workshop) {
  const std::shared_ptr<const Proof> proof = read_proof(exists(file) ? file : workshop.command.in_folder(file));
  Observer& observer = workshop.context.observer;
  if (const std::string flaw = flaw_at_a_glance(*proof); !flaw.empty())
    return tell(verdict_on(*proof, flaw), false, observer);

  const ProofHeader& header = proof->header();
  const std::unique_ptr<EngineSource> engines = [&] {
    const DeviceWatch watch;
    return workshop.engines(header.p, proof_span(header.p, header.power) + kFoldCost * header.power * header.links);
  }();
  Verification job(proof, *engines);
  const RunOutcome outcome = run_unsaved(job, std::nullopt, workshop.context);
  if (!outcome.finished) return;
  report_injected_fault(outcome.good, outcome.fault_injected, workshop.context);
  tell(job.conclude(outcome.good.state, outcome.good.faults), job.has_passed(outcome.good.state), observer);
}

}  // namespace lehmer
