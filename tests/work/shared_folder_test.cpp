// The files that others share with us: the work file, the results file, locks and leases.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "app/command.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/delivery.hpp"
#include "work/file_faults.hpp"
#include "work/lease.hpp"
#include "work/mangle.hpp"
#include "work/recorder.hpp"
#include "work/results_file.hpp"
#include "work/user_text.hpp"
#include "work/work_file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;
using test::Names;

#define AID "0123456789ABCDEF0123456789ABCDEF"
#define OTHER_AID "11111111111111111111111111111111"

constexpr const char* kQueue = "Test=127\nDoubleCheck=" AID ",77232917,76,1\nTest=N/A,110503,8K\n";

struct Folder : test::Recorder {
  void age(const std::string& name, std::chrono::seconds by) const {
    fs::last_write_time(folder / name, fs::last_write_time(folder / name) - by);
  }

  /// Leaves the file as a process that was killed does.
  void abandon(const std::string& name) const {
    if (fork() == 0) {
      const OwnedFile owned(folder / name, 1h);
      raise(SIGKILL);
    }
    wait(nullptr);
    REQUIRE(fs::exists(folder / name));
  }

  [[nodiscard]] std::vector<WorkLine> work_in(const std::string& text) const {
    write_file(file.path(), text);
    std::vector<WorkLine> lines;
    file.scan([&](const WorkEntry& entry) {
      lines.push_back(entry.work.value_or(WorkLine()));
      return false;
    });
    return lines;
  }

  [[nodiscard]] std::string after_removing(const std::string& text, const WorkKey& key, std::size_t copies = 1) const {
    write_file(file.path(), text);
    file.tick_off(key, copies, "", FileLock(file.path()));
    return read_file(file.path());
  }

  test::TempFolder folder;
  WorkFile file{folder / "worktodo.txt"};
  Leases leases{folder.path()};
};

TEST_CASE_METHOD(Folder, "a work file gives the same work however it was saved, and loses only the finished line") {
  const std::vector<WorkLine> clean = work_in(kQueue);
  REQUIRE(clean.size() == 3);
  for (const std::string& text : test::as_users_save(kQueue)) {
    CAPTURE(text);
    CHECK(work_in(text) == clean);
    CHECK(work_in(after_removing(text, {"ll-127", ""})) == std::vector{clean[1], clean[2]});
    CHECK(work_in(after_removing(text, {"ll-110503", ""})) == std::vector{clean[0], clean[1]});
  }
  CHECK(after_removing("\xef\xbb\xbfTest=127\r\n\r\n# 127\r\nPRP=1,2,127,-1\nTest=1279", {"ll-127", ""}) ==
        "\xef\xbb\xbf\r\n# 127\r\nPRP=1,2,127,-1\nTest=1279");
  CHECK_THROWS_WITH(work_in("\xff\xfeT\0e\0"s), ContainsSubstring("UTF-8"));
}

TEST_CASE_METHOD(Folder, "in a mangled work file, a line that is read can be removed, and no other is") {
  std::mt19937 random(test::seed());
  for (int round = 0; round < 300; ++round) {
    const std::string text = test::mangled(kQueue, random);
    CAPTURE(text);
    std::vector<WorkLine> lines = work_in(text);
    const auto line = std::ranges::find_if(lines, [](const WorkLine& work) { return work != WorkLine(); });
    if (line == lines.end()) continue;
    const std::string rest = after_removing(text, {job_name(line->order), line->aid});
    lines.erase(line);
    REQUIRE(work_in(rest) == lines);
  }
}

TEST_CASE_METHOD(Folder, "a finished line is found by its meaning, and one of its copies goes once") {
  CHECK(after_removing("DoubleCheck=" AID ",127,60,1\n", {"ll-127", ""}).empty());
  CHECK(after_removing("Test=127\nTest=" AID ",127\n", {"ll-127", AID}) == "Test=127\n");
  CHECK(after_removing("Test=" OTHER_AID ",127\n", {"ll-127", AID}) == "Test=" OTHER_AID ",127\n");
  CHECK(after_removing("Test=127\nTest=127\n", {"ll-127", ""}, 2) == "Test=127\n");
  CHECK(after_removing("Test=127\n", {"ll-127", ""}, 2) == "Test=127\n");
}

TEST_CASE_METHOD(Folder, "a work file keeps its link and permissions") {
  write_file(folder / "real", "");
  fs::permissions(folder / "real", fs::perms(0660));
  fs::create_symlink("real", file.path());
  CHECK(after_removing("Test=7\nTest=11\n", {"ll-7", ""}) == "Test=11\n");
  CHECK(fs::is_symlink(file.path()));
  CHECK(fs::status(file.path()).permissions() == fs::perms(0660));
}

TEST_CASE_METHOD(Folder, "half a line under another's lock is not read") {
  write_file(lock_of(file.path()), "");
  CHECK(work_in("Test=11\nTest=127").size() == 1);
}

TEST_CASE_METHOD(Folder, "additions go to the end once, under both locks") {
  write_file(file.path(), "# mine\r\nTest=7");
  write_file(folder / "worktodo.add", "\xef\xbb\xbfTest=7\nTest=11\n\nPRP=1,2,13,-1");
  for (const char* lock : {"worktodo.txt.lck", "worktodo.add.lck"}) {
    write_file(folder / lock, "");
    CHECK_THROWS_AS(file.take_additions(), Locked);
    fs::remove(folder / lock);
  }
  CHECK(file.take_additions() == 2);
  CHECK(read_file(file.path()) == "# mine\r\nTest=7\r\nTest=11\r\nPRP=1,2,13,-1\r\n");
  CHECK(folder.files() == Names{"worktodo.txt"});
}

TEST_CASE_METHOD(Folder, "a result is a line of its own, unless it is there or was sent") {
  const auto after = [&](const std::string& before) {
    write_file(folder / "results.txt", before);
    ResultsFile(folder / "results.txt").append_once("{1}");
    return read_file(folder / "results.txt");
  };
  CHECK(after("no newline") == "no newline\n{1}\n");
  CHECK(after("not {1}\n") == "not {1}\n{1}\n");
  CHECK(after("{1} not\nnot {1}\n{1}\n") == "{1} not\nnot {1}\n{1}\n");
  CHECK(after("{1} not\n") == "{1} not\n{1}\n");
  for (const char* torn : {"{", "{1", "{1}"}) CHECK(after("{0}\n"s + torn) == "{0}\n{1}\n");
  CHECK(after("{1}\r\n{2}\r\n") == "{1}\r\n{2}\r\n");
  write_file(folder / "results_sent-0.txt", "{0}\n{1}\n");
  CHECK(after("").empty());
}

TEST_CASE("a kill at any step of a queue ends in each result, once") {
  const std::string usual = fs::temp_directory_path();
  setenv("TMPDIR", test::TempFolder::memory().c_str(), 1);
  int step = 1;
  for (;; ++step) {
    Folder run;
    write_file(run.file.path(), "# mine\nTest=11\nTest=11\n");
    write_file(run.file.additions(), "Test=" AID ",127\n");
    Command command;
    command.engine = {.kind = EngineKind::kCpu, .folder = run.folder.path()};
    if (!test::killed_at_step(step, [&] { run_command(command, run.context()); })) break;
    CAPTURE(step, run.folder.files());
    if (!fs::exists(run.file.additions()) && run.file.find({"ll-127", ""}).empty()) {
      REQUIRE_THAT(read_file(run.folder / "results.txt"), ContainsSubstring(AID R"(","format":"prpll"})"
                                                                                "\n"));
    }

    run_command(command, run.context());
    const std::string results = read_file(run.folder / "results.txt");
    std::multiset<int> done;
    for (const TextLine& line : lines_of(results)) done.insert(nlohmann::json::parse(line.text)["exponent"].get<int>());
    REQUIRE(done == std::multiset{11, 11, 127});
    REQUIRE(read_file(run.file.path()) == "# mine\n");
    REQUIRE(fs::exists(run.folder / "primes/127/ll-127.ckpt"));
    for (const std::string& name : run.folder.files()) {
      REQUIRE_FALSE(((name.starts_with("ll-") && !name.ends_with(".lease")) || name.ends_with(".lck")));
    }
  }
  setenv("TMPDIR", usual.c_str(), 1);
  CHECK(step > 50);
}

TEST_CASE_METHOD(Folder, "an empty lock holds a result back, and is broken only after 30 minutes") {
  const std::string lock = GENERATE("worktodo.txt.lck", "results.txt.lck");
  const std::vector parcels{Parcel{"{1}", "results.txt", "worktodo.txt", {"ll-7", ""}, 1}.packed()};
  write_file(file.path(), "Test=7\n");
  write_file(folder / lock, "");
  age(lock, 29min);
  CHECK_FALSE(Courier(folder.path(), *this).deliver(parcels));
  CHECK_THAT(notes, ContainsSubstring(lock + " is held by another program"));
  CHECK(folder.files() == Names{"worktodo.txt", lock});
  age(lock, 2min);
  CHECK(Courier(folder.path(), *this).deliver(parcels));
  CHECK(read_file(folder / "results.txt") + read_file(file.path()) == "{1}\n");
  CHECK(folder.files() == Names{"worktodo.txt", "results.txt"});
}

TEST_CASE_METHOD(Folder, "our lock names its owner, and one who has lost it changes nothing") {
  write_file(file.path(), "Test=7\n");
  std::optional<FileLock> first(file.path());
  CHECK_THROWS_WITH(FileLock(file.path()), ContainsSubstring("process " + std::to_string(getpid())));
  age("worktodo.txt.lck", 31min);
  const FileLock second(file.path());
  CHECK_THROWS_AS(file.tick_off({"ll-7", ""}, 1, "", *first), Locked);
  first.reset();
  CHECK_NOTHROW(second.confirm());
  CHECK(read_file(file.path()) == "Test=7\n");
}

TEST_CASE_METHOD(Folder, "a dead owner's lease goes at once, to only one of many takers") {
  constexpr int kTakers = 6;
  for (int round = 0; round < 30; ++round) {
    abandon("job.lease");
    if (round % 2 == 0) abandon("job.lease.next");  // A taker died too.
    std::atomic<int> winners = 0;
    std::barrier together(kTakers);
    std::vector<std::jthread> takers(kTakers);
    for (std::jthread& taker : takers) {
      taker = std::jthread([&] {
        together.arrive_and_wait();
        const Leases::Attempt attempt = Leases(folder.path()).take("job");
        winners += attempt.lease ? 1 : 0;
        together.arrive_and_wait();
      });
    }
    takers.clear();
    REQUIRE(winners == 1);
    REQUIRE(folder.files().empty());
  }
}

TEST_CASE_METHOD(Folder, "another host's lease is in doubt until it is renewed, and dead after 10 minutes") {
  write_file(folder / "job.lease", "lehmer far-away boot 1 1 1 1 token\n");
  age("job.lease", 9min);
  CHECK(leases.take("job").doubtful);
  age("job.lease", -30s);
  const Leases::Attempt renewed = leases.take("job");
  CHECK((!renewed.lease && !renewed.doubtful && renewed.rival.owner() == "process 1 on far-away"));
  age("job.lease", 2min);
  CHECK(leases.take("job").lease);
}

TEST_CASE_METHOD(Folder, "a lease is renewed until it is lost") {
  const Lease first(std::make_unique<OwnedFile>(folder / "job.lease", Lease::kLifetime), 5ms);
  age("job.lease", 11min);
  while (leases.is_free("job")) std::this_thread::sleep_for(1ms);
  CHECK(first.is_held());

  fs::remove(folder / "job.lease");
  const Leases::Attempt second = leases.take("job");
  age("job.lease", 11min);
  std::this_thread::sleep_for(50ms);
  CHECK((!first.is_held() && second.lease->is_held() && leases.is_free("job")));
}

}  // namespace
}  // namespace lehmer
