// A finished result or a factor is written, whatever happens to the disk, the work line or the lease meanwhile.
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "app/command.hpp"
#include "storage/file.hpp"
#include "storage/file_series.hpp"
#include "storage/news_file.hpp"
#include "storage/peer_progress.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/file_faults.hpp"
#include "work/owned_file.hpp"
#include "work/recorder.hpp"
#include "work/user_text.hpp"
#include "work/work_file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using Json = nlohmann::json;

struct QueueFixture : test::Recorder {
  QueueFixture() {
    fs::create_directory(directory);
    command.engine = {.kind = EngineKind::kCpu, .folder = directory};
  }

  void run_queue(const std::string& work_lines) {
    write_file(directory / "worktodo.txt", work_lines);
    run_command(command, context());
  }

  /// Calls `action` once, in the first step after a note or warning has contained `text`.
  void schedule_after_message(const std::string& text, const std::function<void()>& action) {
    each_step = [=, this, is_done = false]() mutable {
      if (has_message(text) && !std::exchange(is_done, true)) action();
    };
  }

  [[nodiscard]] bool has_message(const std::string& text) const { return notes.contains(text); }

  [[nodiscard]] std::vector<Json> read_results() const {
    const std::string text = read_file(directory / "results.txt");
    std::vector<Json> parsed;
    for (const TextLine& line : lines_of(text)) parsed.push_back(Json::parse(line.text));
    return parsed;
  }

  test::TempFolder root{test::TempFolder::memory()};
  fs::path directory = root / "work";
  Command command;
};

TEST_CASE_METHOD(QueueFixture, "on a disk that fills during a job, the verdict is shown and the write is retried") {
  command.wait_for_work = GENERATE(false, true);
  const auto driving_thread = std::this_thread::get_id();
  std::atomic<bool> is_full = false;
  bool has_filled = false;
  // Space comes back only after a save of the result has failed.
  const test::FullDisk disk([&] {
    if (std::this_thread::get_id() == driving_thread && has_message("The write is retried")) is_full = false;
    return is_full.load();
  });
  each_step = [&] {
    if (!std::exchange(has_filled, true)) is_full = true;
    stop = has_message("Waiting for work");
  };
  run_queue("Test=1277\nTest=11\n");
  CHECK_THAT(notes, ContainsSubstring("M1277 is composite") && ContainsSubstring("The write is retried"));
  CHECK(read_results().size() == 2);
  CHECK(read_file(directory / "worktodo.txt").empty());
}

TEST_CASE_METHOD(QueueFixture, "a job whose line is deleted in its last iterations still writes its result") {
  each_step = [&] { write_file(directory / "worktodo.txt", ""); };
  run_queue("Test=3\n");
  REQUIRE(read_results().size() == 1);
  CHECK(read_results().front().at("status") == "P");
}

TEST_CASE_METHOD(QueueFixture, "a job whose line is deleted after it found a factor writes that factor, and stops") {
  // Each job finds its factor in the first thousandth of its range.
  const auto [work_line, message, factor] =
      GENERATE(std::tuple("Factor=100043,1,48\n", "Found the factor", "200087"),
               std::tuple("Pminus1=1,2,1103,-1,100,100000000000\n", "goes on after finding", "2207"));
  schedule_after_message(message, [&] { write_file(directory / "worktodo.txt", ""); });
  run_queue(work_line);
  REQUIRE(read_results().size() == 1);
  const Json result = read_results().front();
  CHECK(result.at("factors").at(0) == factor);
  CHECK_FALSE(result.value("rangecomplete", false));
  CHECK(result.value("b2", 0LL) < 100000000000);
  CHECK(root.files() == test::Names{"work/results.txt", "work/worktodo.txt"});
}

TEST_CASE_METHOD(QueueFixture, "a lease that is deleted while its job runs is taken again") {
  schedule_after_message("test of M1277", [&] { REQUIRE(fs::remove(directory / "ll-1277.lease")); });
  run_queue("Test=1277\n");
  CHECK_THAT(notes, !ContainsSubstring("taken over"));
  CHECK(read_results().size() == 1);
}

TEST_CASE_METHOD(QueueFixture, "another work type's result for the exponent does not make a deleted lease lost") {
  schedule_after_message("test of M1277", [&] {
    write_file(directory / "results.txt", "{\"exponent\":1277,\"worktype\":\"TF\"}\n");
    REQUIRE(fs::remove(directory / "ll-1277.lease"));
  });
  run_queue("Test=1277\n");
  CHECK_THAT(notes, !ContainsSubstring("taken over"));
  CHECK(read_results().size() == 2);
}

TEST_CASE_METHOD(QueueFixture, "a line whose assignment id changes after a factor reports it once, under the new id") {
  const std::string new_id(32, 'B');
  bool is_changed = false;
  schedule_after_message("Found the factor", [&] {
    if (!std::exchange(is_changed, true)) write_file(directory / "worktodo.txt", "Factor=" + new_id + ",100043,1,36\n");
  });
  run_queue("Factor=" + std::string(32, 'A') + ",100043,1,36\n");
  REQUIRE(read_results().size() == 1);
  CHECK(read_results().front().at("aid") == new_id);
  CHECK(read_results().front().at("rangecomplete") == true);
}

TEST_CASE_METHOD(QueueFixture, "a job whose directory is renamed names that cause") {
  schedule_after_message("test of M1277", [&] { fs::rename(directory, root / "moved"); });
  CHECK_THROWS_WITH(run_queue("Test=1277\n"), ContainsSubstring("work was renamed or removed"));
  CHECK_THAT(notes, !ContainsSubstring("taken over"));
}

TEST_CASE_METHOD(QueueFixture, "a lease dated in the future expires once it is observed unchanged for its lifetime") {
  const fs::path lease = directory / "ll-11.lease";
  write_file(lease, "lehmer far-away boot 1 1 1 1 token\n");
  fs::last_write_time(lease, fs::file_time_type::clock::now() + 24h);
  CHECK_FALSE(is_free(lease, 1s));
  std::this_thread::sleep_for(1s);
  CHECK(is_free(lease, 1s));
  fs::last_write_time(lease, fs::file_time_type::clock::now() + 25h);  // Its owner renews it.
  CHECK_FALSE(is_free(lease, 1s));
}

TEST_CASE_METHOD(QueueFixture, "a file that is rewritten keeps its owner, group and mode") {
  const fs::path path = directory / "file";
  const auto get_attributes = [&] {
    struct stat status{};
    REQUIRE(::stat(path.c_str(), &status) == 0);
    return std::vector<unsigned>{status.st_uid, status.st_gid, status.st_mode};
  };
  write_file(path, "Test=7\nTest=11\n");
  fs::permissions(path, fs::perms(0664));
  std::ignore = ::chown(path.c_str(), 1234, 5678);  // Without root, only the mode differs from the default.
  const std::vector<unsigned> expected = get_attributes();
  SECTION("a work file") { WorkFile(path).tick_off({"ll-7", ""}, 1, "", FileLock(path)); }
  SECTION("a checkpoint") {
    FileSeries(directory, {"file", "file.1"}, [] {}).push("Test=11\n");
  }
  SECTION("a status file") { replace_without_sync(path, "Test=11\n"); }
  CHECK(read_file(path) == "Test=11\n");
  CHECK(get_attributes() == expected);
}

TEST_CASE_METHOD(QueueFixture, "ECM's progress is written for its curve in 41 bytes, and for the whole job") {
  PeerProgress(PeerMode::kPrmers, directory, 1277, 0).write({PeerPosition::Kind::kCurve, 5, 10, Seconds(1), 3, 0, 7});
  CHECK(fs::file_size(directory / "ecm_m_1277_c3.ckpt") == 41);
  // 3.5 of 7 curves are 638 = 0x27e of 1277 iterations.
  CHECK(read_file(directory / "m_1277.ckpt").substr(8, 4) == std::string("\x7e\x02\0\0", 4));
}

}  // namespace
}  // namespace lehmer
