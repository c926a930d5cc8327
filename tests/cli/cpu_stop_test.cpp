// Stops on the CPU engine, and the backups that saves leave, for every job type.
#include <chrono>
#include <filesystem>
#include <thread>

#include "cli/user.hpp"
#include "storage/checkpoint.hpp"

namespace lehmer::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE_METHOD(User, "a stop is clean where one multiplication on the CPU takes seconds") {
  Words words = GENERATE(Words{"prp", "332192831", "--proof-power", "0"}, Words{"pm1", "332192831", "--b1", "1000"},
                         Words{"pm1", "332192831", "--b1", "1000000000"});
  CAPTURE(words);
  words.insert(words.end(), {"--engine", "cpu"});
  Program program(folder.path(), words);
  poll_until([&] { return !folder.files().empty(); }, "the lease");
  std::this_thread::sleep_for(std::chrono::seconds(1));
  program.signal(SIGTERM);
  const Ending ending = program.finish();
  CHECK(ending.status == 0);
  CHECK(ending.err.empty());
  for (const std::string& name : folder.files()) CHECK(!name.ends_with(".lease"));
}

TEST_CASE_METHOD(User, "a backup that fails is not taken for a failed save") {
  write("file", "");
  const Ending ending = run({"prp", "4423", "--engine", "cpu", "-c", "1000", "-s", "file/backups"});
  CHECK(ending.status == 0);
  CHECK(ending.out.contains("its backup failed"));
  CHECK_FALSE(ending.out.contains("A save failed"));
}

TEST_CASE_METHOD(User, "-s keeps a backup from which the job resumes, for job types that CUDALucas lacks") {
  Words words = GENERATE(Words{"prp", "4423"}, Words{"pm1", "4421", "--b1", "2000", "--b2", "20000"},
                         Words{"ecm", "M50093", "--b1", "1000", "--b2", "0", "--sigma", "7", "--curves", "1"});
  CAPTURE(words);
  words.insert(words.end(), {"--engine", "cpu", "-c", "1000", "-s", "backups"});
  const Json expected = run_for_json(words);

  fs::path earliest;
  Checkpoint checkpoint;
  for (const fs::path& file : fs::directory_iterator(folder / "backups")) {
    const Checkpoint backup = decode_checkpoint(read_file(file));
    CHECK(file.filename() == backup.job + "." + std::to_string(backup.state.iteration) + ".backup");
    if (!earliest.empty() && checkpoint.state.iteration < backup.state.iteration) continue;
    earliest = file;
    checkpoint = backup;
  }
  REQUIRE(checkpoint.state.iteration == 1000);

  fs::copy_file(earliest, folder / (checkpoint.job + ".ckpt"));
  words.emplace_back("--json");
  const Ending ending = run(words);
  CHECK_THAT(ending.err, ContainsSubstring("resumed at iteration 1000"));
  const Json actual = Json::parse(ending.out);
  for (const char* key : {"status", "res64", "factors"})
    CHECK(actual.value(key, Json()) == expected.value(key, Json()));
}

}  // namespace
}  // namespace lehmer::test
