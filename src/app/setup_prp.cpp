// Sets up a PRP test, and the certification of another's.
#include <fmt/core.h>

#include <stdexcept>
#include <system_error>

#include "app/assignment.hpp"
#include "app/setup.hpp"
#include "math/certification.hpp"
#include "math/cofactor_test.hpp"
#include "math/exponent.hpp"
#include "math/known_factors.hpp"
#include "math/proof_format.hpp"
#include "math/proof_layout.hpp"
#include "math/prp_test.hpp"
#include "storage/blob_folder.hpp"
#include "storage/blob_memory.hpp"
#include "storage/file.hpp"

namespace lehmer {
namespace {

mpz_class read_start(const std::filesystem::path& file, Exponent p) {
  const auto refuse = [&](const std::string& reason) {
    throw std::invalid_argument(fmt::format("its start value {} {}", file.string(), reason));
  };
  std::error_code error;
  const std::uint64_t size = file_size(file, error);
  if (error) refuse("cannot be read: " + error.message());
  if (size != residue_bytes(p)) {
    refuse(fmt::format("is {}: it has {} bytes, not {}", size < residue_bytes(p) ? "truncated" : "too long", size,
                       residue_bytes(p)));
  }
  const std::string bytes = read_file(file);
  if (const std::string_view flaw = flaw_of_residue(bytes, p); !flaw.empty()) refuse(fmt::format("is {}", flaw));
  return from_bytes(bytes);
}

}  // namespace

void require_valid(const PrpOrder& order) {
  require_prime_exponent(order.p);
  require_known_factors(order.p, order.known_factors);
}

Setup set_up(const PrpOrder& order, const Workshop& workshop) {
  const Command& command = workshop.command;
  if (order.p == 2 && workshop.trial_iterations)
    throw std::invalid_argument("M2 is 3, so its PRP test has no iterations");
  Setup setup;
  EngineSource& engines = setup.keep(workshop.engines(order.p, workshop.trial_iterations.value_or(order.p)));
  if (!order.known_factors.empty() && order.type != ResidueType::kCofactor) {
    setup.job = std::make_unique<CofactorTest>(order, workshop.trial_iterations, engines);
    return setup;
  }
  PrpOptions options{.proof_power = command.proof_power,
                     .proof_disk_bytes = command.proof_disk_bytes,
                     .tell = workshop.teller(),
                     .last_iteration = workshop.trial_iterations};
  if (workshop.keeps_files()) {
    options.blobs = &setup.keep(std::make_unique<BlobFolder>(command.folder(), job_name(order)));
    setup.spent = {BlobFolder::name_for(job_name(order))};
  } else if (!workshop.trial_iterations) {
    options.blobs = &setup.keep(std::make_unique<BlobMemory>());
  }
  setup.job = std::make_unique<PrpTest>(order, std::move(options), engines);
  return setup;
}

void require_valid(const CertOrder& order) {
  require_prime_exponent(order.p);
  if (order.squarings == 0 || order.squarings > order.p) {
    throw std::invalid_argument(fmt::format("a certification has from 1 to p squarings, not {}", order.squarings));
  }
}

Setup set_up(const CertOrder& order, const Workshop& workshop) {
  Setup setup{.spent = {start_file_of(order)}};
  mpz_class start = read_start(workshop.command.in_folder(setup.spent.front()), order.p);
  setup.job =
      std::make_unique<Certification>(order, std::move(start), setup.keep(workshop.engines(order.p, order.squarings)));
  return setup;
}

}  // namespace lehmer
