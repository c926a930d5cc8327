// Answers the runner's questions about the folder.
#include "app/task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <filesystem>
#include <functional>
#include <system_error>
#include <thread>
#include <utility>
#include <variant>

#include "app/served_files.hpp"
#include "storage/blob_folder.hpp"
#include "storage/file.hpp"
#include "work/results_file.hpp"

namespace lehmer {
namespace {

/// An editor that saves leaves no file, or an empty one, for a moment.
constexpr std::chrono::milliseconds kRereadDelay{300};

/// Unless the user has set a proof power, a test for PrimeNet builds the proof that PrimeNet requests.
Command apply_primenet_proof_power(Command command, const Assignment& assignment) {
  const auto* const test = std::get_if<PrpOrder>(&assignment.order);
  if (test != nullptr && assignment.submit && !command.proof_power) {
    command.proof_power = is_proof_expected(test->type) ? read_primenet_proof_power(command.folder()) : 0;
  }
  return command;
}

/// The check tells whether `results_file` has gained a result of the order's work type for the exponent `p` since this
/// call. With p = 0, for a number that is no Mersenne number, the work type alone decides.
std::function<bool()> make_completion_check(const std::filesystem::path& results_file, const Order& order, Exponent p) {
  static constexpr auto kWorkTypes = std::to_array<std::string_view>({"LL", "PRP", "Cert", "P-1", "TF", "ECM"});
  static_assert(kWorkTypes.size() == std::variant_size_v<Order>);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(results_file, error);
  const std::size_t offset = error ? 0 : size;
  const std::string fields = (p == 0 ? "" : fmt::format(R"("exponent":{},)", p)) +
                             fmt::format(R"("worktype":"{})", kWorkTypes.at(order.index()));
  return [=] { return is_there(results_file) && read_file(results_file).find(fields, offset) != std::string::npos; };
}

}  // namespace

Task::Task(Assignment assignment, std::unique_ptr<Lease> lease, Command command, const RunContext& context,
           const GpuDoor& door)
    : command_(apply_primenet_proof_power(std::move(command), assignment)),
      observer_(context.observer),
      assignment_(std::move(assignment)),
      work_file_(command_.in_folder(command_.work_file)),
      lease_(std::move(lease)),
      courier_(command_.folder(), observer_, /*patient=*/assignment_.line.has_value()),
      setup_(set_up(assignment_.order, {command_, context, door})),
      run_(*setup_.job, home(), {*this, context.stop, context.policy, context.each_step}) {
  if (!lease_) return;
  lease_->set_completion_check(
      make_completion_check(command_.in_folder(assignment_.submit ? command_.results_file : kLocalResultsFile),
                            assignment_.order, setup_.job->exponent()));
  bulletin_.emplace(assignment_.order, command_, *lease_, [this, &door] {
    const gpu::Card card = choose_card(command_.engine.device, door);
    return CardName{card.name, card.uuid, card.pci_address};
  });
}

void Task::step(const Progress& progress) {
  observer_.step(progress);
  if (bulletin_) bulletin_->take(progress);
}

void Task::result(const std::string& packed) {
  const Parcel parcel = Parcel::unpack(packed);
  leaves_more_ = !parcel.amendment.empty();
  observer_.result(parcel.line);
  if (lease_) observer_.note(parcel.describe_destination(command_.folder()));
}

JobHome Task::home() {
  JobHome home;
  home.folder = command_.folder();
  home.name = name_;
  home.peer = setup_.peer;
  home.result_line = [this](const Result& found, const EngineInfo& engine) { return parcel(found, engine); };
  home.deliver = [this](const std::vector<std::string>& parcels) { return courier_.deliver(parcels); };
  home.holds_claim = [this] { return !lease_ || lease_->is_held(); };
  home.is_wanted = [this] { return !assignment_.line || has_work_line(*assignment_.line); };
  if (assignment_.line &&
      (std::holds_alternative<TrialOrder>(assignment_.order) || std::holds_alternative<Pm1Order>(assignment_.order))) {
    // A line with another assignment id resumes from the checkpoint, and reports the factors itself.
    home.accepts_partial_result = [this] { return !has_work_line({assignment_.line->job, ""}); };
  }
  home.retries_on_full_disk = assignment_.line.has_value();
  return home;
}

std::string Task::parcel(const Result& found, const EngineInfo& engine) {
  if (bulletin_) bulletin_->close();
  Parcel parcel;
  parcel.results_file = command_.results_file;
  parcel.spent = setup_.spent;
  parcel.spent.insert(parcel.spent.end(), {status_file_of(name_), status_file_of(name_) += ".new"});
  if (!found.proof.empty()) parcel.proof = BlobFolder::name_for(name_) / found.proof;
  if (found.discovery) parcel.evidence = evidence_folder(setup_.job->exponent());
  if (setup_.peer) parcel.peer_files = setup_.peer->file_names();
  if (assignment_.line) {
    parcel.work_file = command_.work_file;
    parcel.key = *assignment_.line;
    if (!found.factor_found || !assignment_.factor_ends_line) parcel.amendment = assignment_.amendment;
    // AutoPrimeNet may have registered the line since, and put its id in.
    const std::vector<WorkLine> lines = work_file_.find(parcel.key);
    if (parcel.key.aid.empty() && !lines.empty()) parcel.key.aid = lines.front().aid;
    parcel.copies = std::max<std::size_t>(work_file_.find(parcel.key).size(), 1);
  }
  const Signature signature{command_.user, command_.computer, parcel.key.aid, assignment_.submit && lease_};
  // Two tiny tests in one second can agree to the letter, and the second would pass for a repeat of the first.
  auto time = std::chrono::system_clock::now();
  do {
    parcel.line = result_json(found, engine, signature, std::exchange(time, time + std::chrono::seconds(1)));
  } while (lease_ && ResultsFile(command_.in_folder(parcel.get_destination())).has(parcel.line));
  return parcel.packed();
}

bool Task::has_work_line(const WorkKey& key) const {
  const auto may_be_there = [&] {
    try {
      return work_file_.is_locked() || !work_file_.find(key).empty() || work_file_.is_locked();
    } catch (const std::exception&) {
      return true;  // A file that cannot be read just now withdraws nothing.
    }
  };
  if (may_be_there()) return true;
  std::this_thread::sleep_for(kRereadDelay);
  return may_be_there();
}

std::string waiting_text(const std::string& job, const Sighting& rival) {
  return fmt::format("Waiting for a sign of life from {}, which has {}. Its lease runs out within {} minutes.",
                     rival.owner(), job, Lease::kLifetime.count());
}

}  // namespace lehmer
