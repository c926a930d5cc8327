// A job's whole life, through wrong residues, kills, damage and a full disk: it must end in the right result, once.
#include "work/job_run.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <random>
#include <system_error>
#include <thread>

#include "support/catch.hpp"
#include "work/auditor.hpp"
#include "work/bench.hpp"
#include "work/file_faults.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using test::Bench;
using test::Moment;
using test::Names;

constexpr Exponent kP = 211;

struct Composite : Bench {
  Composite() : Bench(kP) {}
};

/// Of 100 runs, each with one bit flipped after another iteration, unseen by the checksum: those that end in the right
/// residue.
int count_repaired_faults(Bench& bench, const std::string& error_code) {
  // A prime's test ends on 0 from many starts, so a fault in its first iterations may do no harm.
  const std::uint64_t first = bench.p == 1279 ? 64 : 1;
  std::vector<std::uint64_t> iterations(bench.p - 1 - first);
  std::iota(iterations.begin(), iterations.end(), first);
  std::shuffle(iterations.begin() + 1, iterations.end() - 2, std::mt19937(test::seed()));
  iterations.erase(iterations.begin() + 98, iterations.end() - 2);  // The first and the last two stay.
  const std::string right = bench.right_result().front().substr(0, 16);
  int caught = 0;
  for (const std::uint64_t iteration : iterations) {
    bench.engines.after_step = [&, step = std::uint64_t{0}](const Moment& now) mutable {
      if (++step == iteration)
        now.engine.load(now.x, now.engine.read(now.x).get() ^ (mpz_class(1) << 7 * step % bench.p));
    };
    CAPTURE(iteration);
    REQUIRE(bench.run() == Stage::kDone);
    const bool noticed = !bench.results.back().ends_with("00000000");
    REQUIRE(bench.results.back().starts_with(right) == noticed);
    if (noticed && iteration < bench.p - 3) REQUIRE(bench.results.back().ends_with(error_code));
    caught += noticed ? 1 : 0;
  }
  return caught;
}

TEST_CASE("without the checksum, each strong mode catches 100 of 100 faults, and the Jacobi check about half") {
  Bench bench(GENERATE(1277, 1279));
  test::FlakyEngines second_engines(bench.p);
  bench.policy.inject_fault = 0;  // So that no run writes a file. Lucas-Lehmer steps do not have this site.
  bench.policy.fault_site = FaultSite::kCachedSpectrum;
  SECTION("--checked") {
    bench.options.checked = true;
    CHECK(count_repaired_faults(bench, "00100000") == 100);
  }
  SECTION("--double-check") {
    bench.options.second_engines = &second_engines;
    CHECK(count_repaired_faults(bench, "00100000") == 100);
  }
  SECTION("the default") {
    const int caught = count_repaired_faults(bench, "00000010");
    CHECK((25 <= caught && caught <= 75));
  }
}

TEST_CASE_METHOD(Composite, "a double-check redoes only the stretch where its runs part") {
  test::FlakyEngines second(kP);
  second.after_step = [](const Moment& now) {
    if (now.steps == 205) now.engine.load(now.x, 12345);
  };
  options.second_engines = &second;
  policy.report_every = {100};
  CHECK(run() == Stage::kDone);
  CHECK(delivered == right_result("00100000"));
  CHECK(engines.steps == kP - 2 + 9);
  current.reset();
  job.reset();
}

TEST_CASE_METHOD(Composite, "a failed audit goes back to the audited state, though later runs have saved over it") {
  options.shift = 0;
  policy.audit_share = 1e9;
  policy.save_every = {10};
  engines.after_step = [](const Moment&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  while (!fs::exists(file("ll-", ".checked"))) REQUIRE(run_for(20) == Stage::kStopped);
  const std::uint64_t audited = decode_checkpoint(read_file(file("ll-", ".checked"))).state.iteration;

  policy.audit_share = 0;
  engines.after_step = [&](const Moment& now) {
    if (now.steps == 1) spoil_for_jacobi(now);
  };
  run_for(50);
  engines.after_step = [](const Moment&) {};
  JobRun& run = start();
  for (run.compute(); run.stage() == Stage::kAuditing;) run.tend();
  REQUIRE(run.stage() == Stage::kComputing);

  // The disk holds the rollback at once, for CUDALucas too.
  const Snapshot mirrored = home.peer->decode(read_file(file("c"))).state;
  CHECK(mirrored.iteration == audited);
  CHECK(mirrored.values.at("s") == test::lucas_residue(kP, audited));
  CHECK_FALSE((fs::exists(file("t")) || fs::exists(file("ll-", ".ckpt.1"))));
  CHECK((GENERATE(false, true) ? run : start()).complete() == Stage::kDone);
  CHECK(delivered == right_result("00000010"));
}

TEST_CASE_METHOD(Composite, "an audit on the way finds an error before the end") {
  options.shift = 0;
  policy.audit_share = 1e9;
  policy.report_every = {2};
  engines.after_step = [&](const Moment& now) {
    if (now.steps == 10) spoil_for_jacobi(now);
    if (!notes.contains("failed")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  };
  CHECK(run() == Stage::kDone);
  CHECK(delivered == right_result("00000010"));
  CHECK(engines.steps < 2 * (kP - 2) - 20);
}

TEST_CASE_METHOD(Composite, "audits that keep failing try longer lengths, and then end in an error and no result") {
  options.shift = 0;
  engines.longest = GENERATE(1024, 2048);
  engines.after_step = [&](const Moment& now) {
    if (now.length == 1024 && now.steps % (kP - 2) == 100) spoil_for_jacobi(now);
  };
  if (engines.longest == 1024) {
    CHECK_THROWS_WITH(run(), ContainsSubstring("after 6 faults"));
    CHECK(delivered.empty());
  } else {
    CHECK(run() == Stage::kDone);
    CHECK(delivered == right_result("00000020"));
  }
}

TEST_CASE_METHOD(Composite, "a card that goes bad for good does not cost the work that was audited") {
  options = {.shift = 0, .checked = GENERATE(false, true)};
  policy.audit_share = 1e9;
  policy.save_every = {10};
  engines.after_step = [](const Moment&) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  while (!fs::exists(file("ll-", ".checked"))) REQUIRE(run_for(20) == Stage::kStopped);

  policy.audit_share = 0;
  engines.after_step = [&](const Moment& now) {
    if (now.steps % 10 == 0) spoil_for_jacobi(now);
  };
  policy.save_every = {};
  CHECK_THROWS_WITH(run(), ContainsSubstring("after 6 faults"));
  engines.after_step = [](const Moment&) {};
  CHECK(run() == Stage::kDone);
  CHECK(engines.steps < kP - 2);
  CHECK(delivered.at(0).starts_with(right_result()[0].substr(0, 16)));
}

TEST_CASE(
    "an auditor spaces audits by their cost, gives up a state that leads only to failures, and is never awaited") {
  std::promise<void> release;
  const auto audit = [released = release.get_future().share()](const Snapshot& state) {
    if (state.iteration == 1) released.wait();
    if (state.iteration > 20) throw Fault(FaultKind::kJacobi, "wrong");
    return Values();
  };
  const auto at = [](std::uint64_t iteration) { return Checkpoint{"job", {iteration, {}}, {}, {}}; };
  {
    const bool conclusive = GENERATE(false, true);
    Auditor auditor({"audit", audit, Seconds(45), conclusive}, {at(10), at(20)});
    CHECK_FALSE(auditor.is_due(20 + 1499, Seconds(1), 0.03));
    CHECK(auditor.is_due(20 + 1501, Seconds(1), 0.03));
    for (const std::uint64_t trusted : {20, 20, 10, 10}) {
      auditor.start(at(30));
      CHECK(auditor.verdict(Seconds(60)).value_or(Auditor::Verdict{}).fault.has_value());
      REQUIRE(auditor.passed());
      CHECK(auditor.passed()->state.iteration == (conclusive ? 20 : trusted));
    }
    auditor.start(at(1));
    CHECK_FALSE(auditor.verdict().has_value());
  }
  release.set_value();
}

TEST_CASE_METHOD(Composite, "the card is free, and nothing is lost, while a result waits") {
  const auto deliver = std::exchange(home.deliver, [](const auto&) { return false; });
  JobRun& waiting = start();
  Stage stage = waiting.compute();
  const bool until_delivery = GENERATE(false, true);
  while (until_delivery && stage == Stage::kAuditing) stage = waiting.tend();
  CHECK((stage == Stage::kAuditing || stage == Stage::kDelivering));

  home.deliver = deliver;
  CHECK(run() == Stage::kDone);
  CHECK(engines.steps == 0);
  CHECK(delivered == right_result());
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(Composite, "a job that is no longer wanted saves and gives way, and a lost one touches nothing") {
  run_for(20);
  const std::string before = read_file(file("ll-", ".ckpt"));
  std::atomic<bool> ours = true;
  const std::uint64_t when = GENERATE(std::uint64_t{5}, kP - 2 - 20);
  engines.after_step = [&](const Moment& now) { ours = now.steps < when; };
  policy.report_every = {10};
  SECTION("withdrawn") {
    home.is_wanted = [&] { return ours.load(); };
    if (when == kP - 2 - 20) {  // After its last iteration, it delivers its result instead.
      CHECK(run() == Stage::kDone);
      CHECK(delivered == right_result());
      return;
    }
    CHECK(run() == Stage::kWithdrawn);
    CHECK(decode_checkpoint(read_file(file("ll-", ".ckpt"))).state.iteration == 20 + engines.steps);
  }
  SECTION("lost") {
    home.holds_claim = [&] { return ours.load(); };
    CHECK(run() == Stage::kLost);
    CHECK(read_file(file("ll-", ".ckpt")) == before);
  }
  CHECK(engines.steps <= when + 20);
  CHECK(delivered.empty());
}

TEST_CASE("a kill at every step of saving, rolling back and finishing costs neither the result nor a save") {
  const Exponent p = GENERATE(101, 107);
  int step = 0;
  for (bool killed = true; killed;) {
    CAPTURE(p, ++step);
    Bench bench(p);
    const test::TempFolder outbox;
    bench.options.shift = 0;
    bench.home.deliver = [&](const std::vector<std::string>& lines) {
      fs::create_directory(outbox / lines.at(0));  // Once for each line, however often it is delivered.
      return true;
    };
    bench.run_for(10);
    bench.policy.save_every = {60};
    killed = test::killed_at_step(step, [&] {
      bench.engines.after_step = [&](const Moment& now) {
        if (p == 101 && now.steps == 20) bench.spoil_for_jacobi(now);
      };
      bench.run();
    });
    // Only a run that has cleared its checkpoints away has no need of another.
    if (fs::is_empty(outbox.path()) || fs::exists(bench.file("ll-", ".ckpt"))) {
      REQUIRE(bench.run() == Stage::kDone);
      REQUIRE_THAT(bench.notes, !ContainsSubstring("damaged") && !ContainsSubstring("CUDALucas"));
      if (p == 107) REQUIRE(bench.engines.steps <= p - 2 - 10);
    }
    const std::vector<fs::path> lines(fs::directory_iterator(outbox.path()), {});
    REQUIRE(lines.size() == 1);
    REQUIRE(lines[0].filename().string().starts_with(bench.right_result()[0].substr(0, 16)));
    for (const std::string& name : bench.folder.files()) REQUIRE(name.starts_with("primes/107/"));
  }
  CHECK(step > 30);
}

TEST_CASE_METHOD(Composite, "torn and bit-flipped checkpoints are set aside, and the best of the rest is resumed") {
  options.checked = GENERATE(false, true);
  policy.save_every = {10};
  run_for(45);
  const std::vector<fs::path> files{file("c"), file("ll-", ".ckpt"), file("t"), file("ll-", ".ckpt.1"),
                                    file("ll-", ".ckpt.2")};
  const auto [damaged, resumed] = GENERATE(table<std::size_t, std::uint64_t>({{1, 45}, {2, 40}, {4, 30}, {5, 0}}));
  std::mt19937 random(test::seed());
  for (std::size_t index = 0; index < damaged; ++index) {
    std::string bytes = read_file(files[index]);
    bytes[random() % bytes.size()] ^= 16;
    if (index % 3 > 0) bytes.resize(index % 3 == 1 ? bytes.size() / 2 : 0);
    write_file(files[index], bytes);
  }
  CHECK(run() == Stage::kDone);
  CHECK(engines.steps == kP - 2 - resumed);
  CHECK(delivered == right_result());
  CHECK(folder.files().size() == damaged);
  CHECK_THAT(notes, ContainsSubstring("set aside"));
}

TEST_CASE_METHOD(Composite, "a full disk keeps the last good state, and hides no verdict") {
  policy.save_every = {10};
  run_for(15);
  const Names before = folder.files();
  {
    const test::FullDisk full;
    SECTION("at a stop") { CHECK_THROWS_AS(run_for(30), std::system_error); }
    SECTION("at the end") {
      CHECK_THROWS_AS(run(), std::system_error);
      CHECK_THAT(notes, ContainsSubstring("M211 is composite"));
    }
  }
  CHECK_THAT(notes, ContainsSubstring("No space left"));
  CHECK(folder.files() == before);
  each_step = [] {};
  CHECK(run() == Stage::kDone);
  CHECK(engines.steps == kP - 2 - 15);
  CHECK(delivered == right_result());
}

TEST_CASE_METHOD(Composite, "on a disk with room for no further file, the oldest checkpoint makes way") {
  policy.save_every = {10};
  run_for(35);
  const test::FullDisk full([&] { return fs::exists(file("ll-", ".ckpt.2")) && fs::exists(file("ll-", ".ckpt.new")); });
  CHECK(run_for(30) == Stage::kStopped);
  CHECK(decode_checkpoint(read_file(file("ll-", ".ckpt"))).state.iteration == 65);
}

TEST_CASE("a prime keeps its last checkpoints, says how to confirm it, and is tested anew") {
  Bench bench(127);
  bench.policy.save_every = {50};
  for (int round = 0; round < 2; ++round) {
    CHECK(bench.run() == Stage::kDone);
    CHECK(bench.engines.steps == 125);
  }
  for (const char* name : {"c127", "t127", "ll-127.ckpt", "ll-127.ckpt.2", "ll-127.ckpt-2"}) {
    CHECK(bench.folder.files().contains(std::string("primes/127/") + name));
  }
  CHECK_THAT(bench.notes, ContainsSubstring("empty folder") && ContainsSubstring("--checked --residues-every 10"));
}

TEST_CASE("a kill at every step of a rollback leaves the audited state, though no save had written it") {
  const auto at = [](std::uint64_t iteration) { return Checkpoint{"ll-7", {iteration, {{"s", 5}}}, {}, {}}; };
  const std::uint64_t on_disk = GENERATE(0, 10, 20, 30);
  int step = 0;
  for (bool killed = true; killed;) {
    CAPTURE(on_disk, ++step);
    const test::TempFolder folder;
    CheckpointStore store(folder.path(), "ll-7", nullptr, [] { return true; });
    if (on_disk > 0) store.save_audited(at(on_disk));
    Checkpoint bad = at(40);
    store.save(bad);
    killed = test::killed_at_step(step, [&] { store.roll_back_to(at(20)); });
    const SavedStates left = store.load([](const Snapshot&) {}, [](const std::string& text) { FAIL(text); });
    const std::uint64_t resumed = left.newest ? left.newest->state.iteration : 0;
    REQUIRE((killed ? resumed >= 20 : resumed == 20));
  }
  CHECK(step > 2);
}

}  // namespace
}  // namespace lehmer
