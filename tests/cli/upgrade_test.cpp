// Files that earlier versions have stored, in tests/data/stored, must resume to the right result.
#include <algorithm>
#include <filesystem>
#include <regex>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "app/tuning_file.hpp"
#include "cli/user.hpp"
#include "storage/checkpoint.hpp"
#include "work/job_status.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using test::ContainsSubstring;
using test::Json;
using test::User;

fs::path get_fixture_path(const fs::path& name) { return fs::path(__FILE__).parent_path() / "../data/stored" / name; }

void copy_fixture(const fs::path& name, const fs::path& directory) {
  fs::copy(get_fixture_path(name), directory, fs::copy_options::recursive);
}

std::vector<std::string> split_text(const std::string& text, char separator) {
  std::istringstream stream(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

void check_fields(const Json& actual, const Json& expected) {
  for (const auto& field : expected.items()) {
    CAPTURE(field.key());
    CHECK(actual.value(field.key(), Json()) == field.value());
  }
}

/// A job that started over would leave its fixture's checkpoint behind, untouched or renamed to *.damaged.
void check_job_completed(const User& user) {
  for (const std::string& name : user.files()) {
    CHECK_THAT(name, !ContainsSubstring(".ckpt") && !ContainsSubstring(".damaged") && !ContainsSubstring(".residues"));
  }
  if (user.files().contains("worktodo.txt")) CHECK(user.read("worktodo.txt").empty());
}

/// The result line in the checkpoint of a finished job.
std::string read_pending_line(const fs::path& directory) {
  const auto is_checkpoint = [](const fs::path& path) { return path.extension() == ".ckpt"; };
  const auto checkpoint = std::find_if(fs::directory_iterator(directory), {}, is_checkpoint);
  REQUIRE(checkpoint != fs::directory_iterator());
  return split_text(decode_checkpoint(read_file(checkpoint->path())).results.at(0), '\0').at(0);
}

TEST_CASE("each checkpoint of version 0.2.0 resumes at its iteration and gives the result of an uninterrupted run") {
  const std::vector<std::string> rows = split_text(read_file(get_fixture_path("0.2.0/checkpoints.tsv")), '\n');
  REQUIRE(rows.size() > 3);
  for (const std::string& row : rows) {
    if (row.starts_with('#')) continue;
    const std::vector<std::string> columns = split_text(row, '\t');
    const std::string& name = columns.at(0);
    const std::string& iteration = columns.at(2);
    const User user;
    copy_fixture("0.2.0/" + name, user.folder.path());
    const test::Ending ending = user.run(split_text(columns.at(1) + " --json", ' '));
    CAPTURE(name, ending.err);
    REQUIRE(ending.status == 0);
    if (iteration != "-") CHECK_THAT(ending.err, ContainsSubstring("resumed at iteration " + iteration + "."));
    check_fields(Json::parse(ending.out), Json::parse(columns.at(3)));
    check_job_completed(user);
  }
}

TEST_CASE_METHOD(User, "an ECM save file of version 0.2.0 is completed with each remaining curve once") {
  copy_fixture("0.2.0/ecm-limb-save", folder.path());
  const std::string first_batch = read("curves.txt");
  REQUIRE(run(split_text("ecm 2^1277-1 --sigma 100 --curves 34 --b1 100 --b2 0 --save curves.txt", ' ')).status == 0);
  CHECK(read("curves.txt").starts_with(first_batch));
  const std::vector<std::string> lines = split_text(read("curves.txt"), '\n');
  REQUIRE(lines.size() == 34);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    CHECK_THAT(lines[i], ContainsSubstring("SIGMA=" + std::to_string(100 + i) + ";"));
  }
}

TEST_CASE("a pending result of version 0.2.0 is written once and verbatim, with its proof") {
  const auto [name, arguments, results_file, proof_file] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"pending-ll", "ll 1277", "results-local.txt", ""},
          {"pending-ll-submit", "ll 1277", "results.txt", ""},
          {"pending-prp", "prp 1277", "results-local.txt", "proof-local/1277-3.proof"},
          {"pending-prp-work-line", "", "results.txt", "proof/1277-5.proof"},
          {"pending-cert", "", "results.txt", ""},
          {"pending-pm1-work-line", "", "results.txt", ""},
          {"pending-tf-work-line", "", "results.txt", ""},
          {"pending-ecm-work-line", "", "results.txt", ""},
          {"delivered-ll-work-line", "", "results.txt", ""},
      }));
  const fs::path fixture = "0.2.0/" + name;
  const User user;
  copy_fixture(fixture, user.folder.path());
  const test::Ending ending = user.run(split_text(arguments, ' '));
  CAPTURE(name, ending.out, ending.err);
  REQUIRE(ending.status == 0);
  CHECK(user.read(results_file) == read_pending_line(get_fixture_path(fixture)) + '\n');

  test::Names expected_files{results_file};
  if (arguments.empty()) expected_files.insert("worktodo.txt");
  if (!proof_file.empty()) {
    expected_files.insert(proof_file);
    const fs::path stored_proof = get_fixture_path(fixture) / "prp-1277.residues" / fs::path(proof_file).filename();
    CHECK(user.read(proof_file) == read_file(stored_proof));
  }
  CHECK(user.files() == expected_files);
  check_job_completed(user);
}

TEST_CASE_METHOD(User, "a status file of version 0.2.0 keeps every field") {
  copy_fixture("0.2.0/status", folder.path());
  const std::string stored = read("tf-100043-50-52.status");
  check_fields(Json::parse(encode_status(decode_status(stored).value())), Json::parse(stored));
  check_fields(run_for_json({"status"}).at("jobs").at(0), Json::parse(R"({"job": "tf-100043-50-52", "state": "stopped",
      "iteration": 3, "last-iteration": 960, "speed-unit": "GHz-d/day"})"));
}

TEST_CASE("a tuning file of version 0.2.0 keeps every row") {
  // Timings apply only to the version that measured them.
  const std::string stored = read_file(get_fixture_path("0.2.0/tuning/NVIDIA H100 80GB HBM3 fft.txt"));
  const Tuning tuning = parse_tuning(std::regex_replace(stored, std::regex(R"(0\.2\.0)"), LEHMER_VERSION));
  CHECK(tuning.listed == std::vector<ListedLength>{{4096 * 1024, 77000000, 0.2}, {4608 * 1024, 86000000, 0.25}});
  CHECK(tuning.time_of({gpu::Method::kFused, 4194304, "16.16.4c:16.16c"}).value().count() == Approx(60e-6));
  CHECK(tuning.time_of({gpu::Method::kCufft, 4718592, "z2z"}).value().count() == Approx(250e-6));
  CHECK(tuning.settled.contains({gpu::Method::kFused, 4194304}));
}

TEST_CASE_METHOD(User, "the undelivered results of a build with only Lucas-Lehmer tests are delivered whole") {
  copy_fixture("undelivered", folder.path());
  const test::Ending ending = run({});
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring("ll-607 has found a prime!") && !ContainsSubstring("ll-613 has found"));
  CHECK(results().size() == 2);
  CHECK(read("worktodo.txt").empty());
  CHECK((files().contains("primes/607/ll-607.ckpt") && files().contains("primes/607/c607")));
  for (const std::string& name : files()) CHECK((name.starts_with("primes/607/") || name.ends_with(".txt")));
}

}  // namespace
}  // namespace lehmer
