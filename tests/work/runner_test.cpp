// The runner over an engine that misbehaves on cue: nothing doubtful may be saved, reported or returned.
#include "work/runner.hpp"

#include <chrono>
#include <future>
#include <limits>
#include <system_error>
#include <thread>
#include <vector>

#include "engine/mersenne.hpp"
#include "math/flaky_engine.hpp"
#include "math/lucas_lehmer.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/job_run.hpp"
#include "work/recorder.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::Moment;

constexpr Exponent kP = 211;
constexpr std::uint64_t kLast = kP - 2;

/// Sees each state that is about to be saved.
struct Spy final : PeerFormat {
  explicit Spy(const std::function<void(const Checkpoint&)>& watcher) : on_save(watcher) {}
  [[nodiscard]] std::optional<std::string> encode(const Checkpoint& checkpoint) const override {
    on_save(checkpoint);
    return std::nullopt;
  }
  [[nodiscard]] std::string program() const override { return "spy"; }
  [[nodiscard]] std::vector<std::string> file_names() const override { return {"spy"}; }
  [[nodiscard]] std::string copy_name(const Snapshot& /*state*/) const override { return "spy"; }
  [[nodiscard]] Checkpoint decode(std::string_view /*bytes*/) const override { throw DamagedCheckpoint("a spy's"); }
  [[nodiscard]] Audit audit() const override { return {}; }

  const std::function<void(const Checkpoint&)>& on_save;
};

struct Rig : test::Recorder {
  Rig() { policy.audit_share = 0; }

  RunOutcome run() {
    CheckpointStore store(folder.path(), "ll", std::make_shared<Spy>(save), [] { return true; });
    Runner runner(job, {}, kLast, {&store}, context());
    const bool finished = runner.run();
    return {runner.good(), finished, runner.max_roundoff()};
  }

  /// Runs to the end, and returns the error code.
  std::string run_right() {
    const RunOutcome outcome = run();
    CHECK(outcome.finished);
    CHECK(outcome.good.state.values.at("s") == test::lucas_residue(kP, kLast));
    check_all_true();
    return error_code(outcome.good.faults);
  }

  void check_all_true() const {
    for (const Snapshot& state : saves) CHECK(state.values.at("s") == test::lucas_residue(kP, state.iteration));
    for (const auto& [iteration, bits] : reports) CHECK(bits == res64(test::lucas_residue(kP, iteration)));
  }

  /// Whenever `when` holds, the residue goes wrong and the engine's health says `health`.
  void spoil(const std::function<bool(const Moment&)>& when, Health health, const mpz_class& residue = 12345) {
    engines.after_step = [=](const Moment& now) {
      if (!when(now)) return;
      now.engine.load(now.x, residue);
      now.health = health;
    };
  }

  test::FlakyEngines engines{kP};
  LucasLehmer job{kP, {test::seed() % kP}, engines};
  test::TempFolder folder;
  std::vector<Snapshot> saves;
  std::function<void(const Checkpoint&)> save = [this](const Checkpoint& checkpoint) {
    saves.push_back(checkpoint.state);
  };
};

auto at_step(std::uint64_t step) {
  return [=](const Moment& now) { return now.steps == step; };
}

TEST_CASE_METHOD(Rig, "a clean run repeats nothing, and reads only what a report or save needs") {
  policy.first_report_time = policy.report_time = Seconds(1000);
  CHECK(run_right() == "00000000");
  CHECK(engines.steps == kLast);
  CHECK(engines.reads == 2);  // The last two residues.
  CHECK(saves.size() == 1);   // The last state.
}

TEST_CASE_METHOD(Rig, "reports come on the way, without saves") {
  policy.first_report_time = policy.report_time = Seconds::zero();
  CHECK(run_right() == "00000000");
  CHECK(reports.size() > 1);
  CHECK(saves.size() == 1);  // The last state.
}

TEST_CASE_METHOD(Rig, "a fault that happens once is retried on the same length, and counted") {
  save_constantly();
  engines.longest = 4096;
  const std::uint64_t when = GENERATE(std::uint64_t{1}, 100, kLast - 1, kLast);
  std::string code = "00000100";
  SECTION("round-off") { spoil(at_step(when), {0.41, false}); }
  SECTION("a round-off that is NaN") { spoil(at_step(when), {std::numeric_limits<double>::quiet_NaN(), false}); }
  SECTION("an invalid word") {
    spoil(at_step(when), {0, true});
    code = "00010000";
  }
  SECTION("a residue that is stuck") {
    const Exponent rotation = doubled_shift(test::seed() % kP, static_cast<std::int64_t>(when), kP);
    spoil(at_step(when), {}, times_power_of_two(GENERATE(0, 2, -2, -1), rotation, kP));
    code = "00004000";
  }
  CHECK(run_right() == code);
  CHECK(job.engine().length == 1024);
}

TEST_CASE_METHOD(Rig, "a read that only the sync after it shows to be bad is not used") {
  const int bad_read = GENERATE(1, 2);
  if (GENERATE(false, true)) save_constantly();
  engines.on_read = [&](mpz_class& value, Health& health) {
    if (engines.reads != bad_read) return;
    value ^= 64;
    health.invalid = true;
  };
  CHECK(run_right() == "00010000");
}

TEST_CASE_METHOD(Rig, "round-off at the limit passes, and is the run's maximum") {
  engines.after_step = [](const Moment& now) { now.health.max_roundoff = now.steps == 1 ? 0.4 : 0.1; };
  const RunOutcome outcome = run();
  CHECK(outcome.max_roundoff == 0.4);
  CHECK(outcome.good.faults.empty());
}

TEST_CASE_METHOD(Rig, "round-off that repeats moves the run to longer lengths") {
  engines.longest = 8192;
  spoil([](const Moment& now) { return now.length < 3072; }, {0.5, false});
  CHECK(run_right() == "02000100");
  CHECK(job.engine().length == 3072);
  CHECK_THAT(notes, ContainsSubstring("now on the flaky engine at 3K"));
}

TEST_CASE_METHOD(Rig, "faults with good states between them never add up to giving up") {
  policy.max_faults = 2;
  save_constantly();
  std::uint64_t previous_fault = 1;
  int faults_left = 3;
  engines.after_step = [&](const Moment& now) {
    if (faults_left == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Lets the second thread keep up.
    if (reports.empty() || reports.rbegin()->first < previous_fault) return;
    previous_fault = steps.back() + 1;
    --faults_left;
    now.health.invalid = true;
  };
  CHECK(run_right() == "00030000");
}

TEST_CASE_METHOD(Rig, "a run that cannot go on ends in an error, with its good state saved") {
  policy.first_report_time = policy.report_time = Seconds::zero();
  engines.longest = GENERATE(1024, 1 << 20);
  std::string reason = "after 6 faults";
  const auto later = [](const Moment& now) { return now.steps > 100; };
  SECTION("round-off on every length") { spoil(later, {0.5, false}); }
  SECTION("a buffer that is always zero") { spoil(later, {}, 0); }
  SECTION("a lost device") {
    reason = "fell off the bus";
    engines.after_step = [&](const Moment& now) {
      if (later(now)) throw DeviceError(reason);
    };
  }
  CHECK_THROWS_WITH(run(), ContainsSubstring(reason));
  REQUIRE(saves.size() == 1);
  CHECK(saves[0].iteration == reports.rbegin()->first);
  check_all_true();
}

TEST_CASE_METHOD(Rig, "a stop saves the very iteration that it ends on") {
  policy.step_time = Seconds::zero();
  engines.after_step = [&](const Moment& now) { stop = now.steps == 77; };
  CHECK_FALSE(run().finished);
  REQUIRE(saves.size() == 1);
  CHECK(saves[0].iteration == 77);
  check_all_true();
}

TEST_CASE_METHOD(Rig, "a stop just after a fault saves nothing of it") {
  const Health health = GENERATE(Health{}, Health{0.5, false});
  spoil([&](const Moment& now) { return stop = stop || now.steps == 77; }, health, 0);
  CHECK_FALSE(run().finished);
  check_all_true();
}

TEST_CASE_METHOD(Rig, "the work does not wait for a slow disk") {
  save_constantly();
  std::promise<void> all_done;
  engines.after_step = [&](const Moment& now) {
    if (now.steps == kLast) all_done.set_value();
  };
  std::future_status status = std::future_status::timeout;
  save = [&, done = all_done.get_future().share()](const Checkpoint&) { status = done.wait_for(Seconds(60)); };
  CHECK(run_right() == "00000000");
  CHECK(status == std::future_status::ready);
}

TEST_CASE_METHOD(Rig, "a save that hangs is told while the work goes on") {
  save_constantly();
  policy.hang_time = Seconds(0.01);
  std::atomic<bool> told = false;
  each_step = [&] {
    told = notes.contains("The disk has not answered");
    if (!told) std::this_thread::sleep_for(policy.hang_time);
  };
  save = [&, end = Clock::now() + Seconds(20)](const Checkpoint&) {
    while (!told && Clock::now() < end) std::this_thread::sleep_for(policy.hang_time);
  };
  CHECK(run_right() == "00000000");
  CHECK(told);
}

TEST_CASE_METHOD(Rig, "a failed save is told and the work goes on, but fails a stop") {
  save_constantly();
  save = [](const Checkpoint&) { throw std::system_error(std::make_error_code(std::errc::no_space_on_device)); };
  SECTION("to the end") { CHECK(run_right() == "00000000"); }
  SECTION("to a stop") {
    engines.after_step = [&](const Moment& now) { stop = now.steps == 77; };
    CHECK_THROWS_AS(run(), std::system_error);
  }
  CHECK_THAT(notes, ContainsSubstring("A save failed"));
}

TEST_CASE_METHOD(Rig, "reports and saves that are asked for by iteration all come, and no others") {
  policy.first_report_time = policy.report_time = Seconds::zero();
  policy.report_every = {60};
  policy.save_every = {70};
  CHECK(run_right() == "00000000");
  std::vector<std::uint64_t> reported;
  reported.reserve(reports.size());
  for (const auto& [iteration, bits] : reports) reported.push_back(iteration);
  CHECK(reported == std::vector<std::uint64_t>{60, 120, 180, kLast});
  REQUIRE(saves.size() == 3);
  CHECK((saves[0].iteration == 70 && saves[1].iteration == 140));
}

TEST_CASE_METHOD(Rig, "a cadence with a least time leaves out what comes sooner") {
  policy.report_every = policy.save_every = {10, Seconds(1000)};
  CHECK(run_right() == "00000000");
  CHECK((reports.size() == 1 && saves.size() == 1));
}

TEST_CASE_METHOD(Rig, "settings that change between steps take hold, and a new length loses no work") {
  engines.longest = 2048;
  policy.polite_iterations = 3;
  std::vector<LengthChange> changes{LengthChange::kShorter, LengthChange::kLonger, LengthChange::kLonger};
  each_step = [&] {
    if (engines.steps < 50 || changes.empty()) return;
    policy.length_change = changes.back();
    changes.pop_back();
  };
  CHECK(run_right() == "00000000");
  CHECK(engines.steps == kLast);
  CHECK(steps.size() >= kLast / 3);
  CHECK_THAT(notes, ContainsSubstring("at 2K") && ContainsSubstring("no longer length"));
  CHECK(job.engine().length == 1024);
}

}  // namespace
}  // namespace lehmer
