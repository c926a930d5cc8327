// A job's checkpoint files through saves, damage and rollbacks.
#include "storage/checkpoint_store.hpp"

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using test::Names;

constexpr std::uint64_t kNone = 0;
constexpr std::uint64_t kImpossible = 666;

Checkpoint at(std::uint64_t iteration, const std::string& job = "ll-7") {
  Checkpoint checkpoint;
  checkpoint.job = job;
  checkpoint.state = {iteration, {{"s", mpz_class(iteration) << 1000}}};
  return checkpoint;
}

/// A store after saves at iterations 1 to 4.
struct Saved {
  Saved() {
    for (std::uint64_t iteration = 1; iteration <= 4; ++iteration) save(at(iteration));
  }

  void save(Checkpoint checkpoint) { store.save(checkpoint); }

  std::uint64_t resume() {
    const auto check = [](const Snapshot& state) {
      if (state.iteration == kImpossible) throw Fault(FaultKind::kImpossibleState, "impossible");
    };
    const auto loaded = store.load(check, [&](const std::string& text) { told.push_back(text); });
    return loaded.newest ? loaded.newest->state.iteration : kNone;
  }

  test::TempFolder folder;
  fs::path newest = folder / "ll-7.ckpt";
  bool claimed = true;
  CheckpointStore store{folder.path(), "ll-7", nullptr, [this] { return claimed; }};
  std::vector<std::string> told;
};

TEST_CASE_METHOD(Saved, "the newest save is resumed, and two older ones are kept") {
  CHECK(resume() == 4);
  CHECK(told.empty());
  CHECK(folder.files() == Names{"ll-7.ckpt", "ll-7.ckpt.1", "ll-7.ckpt.2"});
}

TEST_CASE_METHOD(Saved, "a bad newest file is set aside, untouched, and the next one used") {
  std::string bad = read_file(newest);
  SECTION("empty") { bad.clear(); }
  SECTION("halved") { bad.resize(bad.size() / 2); }
  SECTION("with a flipped bit") { bad[100] ^= 4; }
  SECTION("of another job") { bad = encode_checkpoint(at(9, "ll-11")); }
  SECTION("in a state that its job rejects") { bad = encode_checkpoint(at(kImpossible)); }
  write_file(newest, bad);

  CHECK(resume() == 3);
  CHECK(read_file(folder / "ll-7.ckpt.damaged") == bad);
  REQUIRE(told.size() == 1);
  CHECK_THAT(told[0], Catch::Matchers::ContainsSubstring("ll-7.ckpt.damaged"));
}

TEST_CASE_METHOD(Saved, "with every file damaged nothing is resumed, and no evidence is overwritten") {
  write_file(folder / "ll-7.ckpt.damaged", "earlier");
  for (const char* name : {"ll-7.ckpt", "ll-7.ckpt.1", "ll-7.ckpt.2"}) write_file(folder / name, "junk");
  CHECK(resume() == kNone);
  CHECK(folder.files() ==
        Names{"ll-7.ckpt.damaged", "ll-7.ckpt.damaged-2", "ll-7.ckpt.1.damaged", "ll-7.ckpt.2.damaged"});
}

TEST_CASE_METHOD(Saved, "an audited state outlasts newer ones, and a rollback leaves nothing past it") {
  for (const std::uint64_t iteration : {1, 2}) store.save_audited(at(iteration));
  for (std::uint64_t iteration = 5; iteration <= 9; ++iteration) save(at(iteration));
  CHECK(resume() == 9);
  const std::uint64_t back_to = GENERATE(0, 1, 2, 3);
  store.roll_back_to(at(back_to));
  CHECK(resume() == back_to);
}

TEST_CASE_METHOD(Saved, "a save of the same iteration costs no older state") {
  Checkpoint finished = at(4);
  finished.results = {"line"};
  CHECK(CheckpointStore::finished_jobs(folder.path()).empty());
  save(finished);
  CHECK(CheckpointStore::finished_jobs(folder.path()).at("ll-7").size() == 1);
  CHECK(CheckpointStore::finished_jobs(folder.path(), [](const std::string& job) { return job != "ll-7"; }).empty());
  CHECK(decode_checkpoint(read_file(newest)) == finished);
  CHECK(decode_checkpoint(read_file(folder / "ll-7.ckpt.2")).state.iteration == 2);
}

TEST_CASE_METHOD(Saved, "without the claim, nothing is changed") {
  const Names before = folder.files();
  claimed = false;
  CHECK_THROWS_AS(save(at(5)), ClaimLost);
  CHECK_THROWS_AS(store.save_audited(at(5)), ClaimLost);
  CHECK_THROWS_AS(store.roll_back_to(at(0)), ClaimLost);
  CHECK_THROWS_AS(store.remove(), ClaimLost);
  CHECK_THROWS_AS(store.move_to(folder / "kept"), ClaimLost);
  claimed = true;
  CHECK(folder.files() == before);
  CHECK(resume() == 4);
}

TEST_CASE_METHOD(Saved, "a file that cannot be read is not taken for a damaged one") {
  fs::remove(newest);
  fs::create_directory(newest);
  write_file(newest / "gives it a size", "");
  CHECK_THROWS_AS(resume(), std::system_error);
  CHECK(fs::exists(newest));
}

TEST_CASE_METHOD(Saved, "removing clears this job's files only") {
  write_file(folder / "ll-71.ckpt", "");
  store.save_audited(at(1));
  store.remove();
  CHECK(folder.files() == Names{"ll-71.ckpt"});
}

TEST_CASE_METHOD(Saved, "moved files are not resumed, and replace none moved earlier") {
  store.move_to(folder / "kept");
  CHECK(resume() == kNone);
  save(at(9));
  store.move_to(folder / "kept");
  CHECK(folder.files() == Names{"kept/ll-7.ckpt", "kept/ll-7.ckpt.1", "kept/ll-7.ckpt.2", "kept/ll-7.ckpt-2"});
}

}  // namespace
}  // namespace lehmer
