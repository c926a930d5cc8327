// A packed parcel is its fields with a NUL between them, which neither JSON nor a path can hold. So is a
// list within a field, with a line feed.
#include "work/delivery.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <system_error>

#include "storage/cudalucas_format.hpp"
#include "storage/file.hpp"
#include "work/file_lock.hpp"
#include "work/job_run.hpp"
#include "work/result_json.hpp"
#include "work/results_file.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using RecordFields = std::array<std::string, 11>;

constexpr std::chrono::milliseconds kRetryTime{250};
constexpr std::chrono::seconds kRetryTimeAfterFailure{2};
/// AutoPrimeNet uploads every proof in this directory.
constexpr const char* kProofDirectory = "proof";
constexpr const char* kLocalProofDirectory = "proof-local";

template <class Name>
std::string joined(const std::vector<Name>& names) {
  std::string text;
  for (const Name& name : names) text += std::string(name) + '\n';
  return text;
}

template <class Name>
std::vector<Name> parted(const std::string& text) {
  std::vector<Name> names;
  for (const TextLine& line : lines_of(text)) names.emplace_back(line.text);
  return names;
}

/// Also to another disk. Under its new name it is always whole.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  try {
    rename_file(from, to);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::cross_device_link) throw;
    const std::filesystem::path draft = to.string() + ".new";
    write_file(draft, read_file(from));
    rename_file(draft, to);
  }
  sync_folder(to.parent_path());
  std::filesystem::remove(from);
}

/// A parcel of six fields is that of a Lucas-Lehmer test, and its line tells what the other fields would.
void fill_in(RecordFields& fields) {
  const auto result = nlohmann::json::parse(fields[0], nullptr, /*allow_exceptions=*/false);
  if (!result.contains("exponent")) return;
  const Exponent p = result.at("exponent");
  if (result.value("status", "") == "P") fields[9] = evidence_folder(p);
  fields[10] = joined(cudalucas_file_names(p));
}

}  // namespace

std::filesystem::path Parcel::get_destination() const {
  return is_local_result(line) ? kLocalResultsFile : results_file;
}

std::string Parcel::describe_destination(const std::filesystem::path& directory) const {
  return fmt::format("The result is in {}{}.", (directory / get_destination()).lexically_normal().string(),
                     is_local_result(line) ? ", which is not sent to GIMPS" : "");
}

std::string Parcel::packed() const {
  const RecordFields fields{line,      results_file, work_file,     key.job,  key.aid,           std::to_string(copies),
                            amendment, proof,        joined(spent), evidence, joined(peer_files)};
  return fmt::format("{}", fmt::join(fields, std::string_view("\0", 1)));
}

Parcel Parcel::unpack(const std::string& packed) {
  RecordFields fields{"", "results.txt", "", "", "", "0"};  // What a bare line stands for.
  std::istringstream stream(packed);
  for (std::string& field : fields) {
    if (!stream.eof()) std::getline(stream, field, '\0');
  }
  if (std::ranges::count(packed, '\0') < 6) fill_in(fields);
  return {fields[0],
          fields[1],
          fields[2],
          {fields[3], fields[4]},
          std::stoul(fields[5]),
          fields[6],
          fields[7],
          parted<std::filesystem::path>(fields[8]),
          fields[9],
          parted<std::string>(fields[10])};
}

bool Courier::deliver(const std::vector<std::string>& parcels) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_try_) return false;
  const std::string earlier_failure = std::exchange(failure_, {});
  try {
    for (const std::string& packed : parcels) {
      const Parcel parcel = Parcel::unpack(packed);
      deliver_one(parcel);
      for (const std::filesystem::path& spent : parcel.spent) std::filesystem::remove_all(folder_ / spent);
    }
    return true;
  } catch (const Locked& obstacle) {
    if (!std::exchange(told_, true)) {
      observer_.note(fmt::format("The result waits in its checkpoint, since {}.", obstacle.what()));
    }
    next_try_ = now + kRetryTime;
  } catch (const std::system_error& error) {
    if (!patient_) throw;
    failure_ = error.what();
    if (failure_ != earlier_failure) observer_.warn(fmt::format("The result waits in its checkpoint: {}.", failure_));
    next_try_ = now + kRetryTimeAfterFailure;
  }
  return false;
}

/// A proof that AutoPrimeNet cannot be given is no reason to hold its result back.
void Courier::publish_proof(const std::filesystem::path& proof, bool is_for_primenet) const {
  const std::filesystem::path directory = folder_ / (is_for_primenet ? kProofDirectory : kLocalProofDirectory);
  try {
    make_folder(directory);
    move_file(proof, directory / proof.filename());
    observer_.note(fmt::format("The proof is in {}.", (directory / proof.filename()).lexically_normal().string()));
  } catch (const std::system_error& error) {
    if (!exists(proof)) throw;
    const std::filesystem::path aside = unused_name(folder_ / proof.filename());
    move_file(proof, aside);
    observer_.warn(fmt::format("The proof is left as {}: {}.{}", aside.string(), error.what(),
                               is_for_primenet ? " Move it into proof/ to have it sent." : ""));
  }
}

void Courier::deliver_one(const Parcel& parcel) const {
  const WorkFile work(folder_ / parcel.work_file);
  const std::filesystem::path results = folder_ / parcel.get_destination();
  std::optional<FileLock> work_lock;
  if (parcel.copies > 0) work_lock.emplace(work.path());
  const FileLock results_lock(results);
  if (const std::filesystem::path proof = folder_ / parcel.proof; !parcel.proof.empty() && exists(proof)) {
    publish_proof(proof, announces_proof(parcel.line));
  }
  ResultsFile(results).append_once(parcel.line);
  if (work_lock) work.tick_off(parcel.key, parcel.copies, parcel.amendment, *work_lock);
}

}  // namespace lehmer
