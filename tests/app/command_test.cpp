// Commands on a made-up card whose engines are the CPU's, and go wrong on cue.
#include "app/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <list>
#include <thread>

#include "app/memory_test.hpp"
#include "app/played_card.hpp"
#include "cli/workers.hpp"
#include "math/flaky_engine.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"
#include "work/recorder.hpp"
#include "work/supervisor.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Rig : PlayedCard, Recorder {
  Rig() {
    fused_k = {1, 2};
    cufft_k = {1, 3};
    variants = {"a:b"};
    // The longer ones are safe too, however few bits their words get.
    door.safe_lengths = [this](const gpu::Card&, gpu::Method method, Exponent p) {
      return p > 30000 ? std::vector<std::uint32_t>{} : door.lengths(card, method);
    };
    door.make_engine = [this](const gpu::Card&, gpu::Method method, Exponent p, std::uint32_t length,
                              const std::string& variant) {
      clock += Seconds(10);  // No time is left for tuning.
      made.push_back({method, length, variant});
      FlakyEngines& source = sources.emplace_back(p);
      source.after_step = [this, transform = made.back()](const Moment& now) { after_step(transform, now); };
      return source.make();
    };
    command.engine = request;
  }

  void run() { run_command(command, context(), door); }

  Command command;
  std::list<FlakyEngines> sources;
  std::function<void(const Transform&, const Moment&)> after_step = [](const Transform&, const Moment&) {};
};

TEST_CASE_METHOD(Rig, "a command climbs the ladder on round-off, and names its card") {
  command.action = OneJob{LucasOrder{9689}};
  command.engine.length = 1024;
  command.show_card = card.drives_display = true;
  after_step = [](const Transform& on, const Moment& now) { now.health.max_roundoff = on.length < 3072 ? 0.45 : 0.1; };
  run();
  CHECK(made.back().method == gpu::Method::kCufft);
  CHECK_THAT(notes, ContainsSubstring("Device 0 (Played card") && ContainsSubstring("drives a display") &&
                        ContainsSubstring("M9689 is prime"));
  CHECK(policy.step_time == Seconds(0.02));
}

TEST_CASE_METHOD(Rig, "too little memory fails the command, and leaves no file") {
  command.action = OneJob{LucasOrder{9689}};
  door.make_engine = [](auto&&...) -> std::unique_ptr<Engine> { throw DeviceError("out of memory"); };
  CHECK_THROWS_AS(run(), DeviceError);
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(Rig, "--double-check uses both engines on a Test line, and one on a DoubleCheck line") {
  const bool first_test = GENERATE(true, false);
  write_file(folder / "worktodo.txt", first_test ? "Test=9697" : "DoubleCheck=9697");
  command.double_check = true;
  run();
  CHECK(results.size() == 1);
  CHECK(std::ranges::count(sources, true, [](const FlakyEngines& source) { return source.steps >= 9695; }) ==
        (first_test ? 2 : 1));
}

TEST_CASE_METHOD(Rig, "a line whose closing check fails has the card again after the next one") {
  write_file(folder / "worktodo.txt", "Test=9697\nTest=9719\n");
  command.checked = true;
  bool spoilt = false;
  door.make_engine = [&](const gpu::Card&, gpu::Method, Exponent p, std::uint32_t, const std::string&) {
    FlakyEngines& source = sources.emplace_back(p);
    source.on_read = [&](mpz_class& value, Health&) { value ^= std::exchange(spoilt, true) ? 0 : 1; };
    return source.make();
  };
  command.engine.kind = EngineKind::kCufft;
  command.engine.length = 1024;
  run();
  CHECK_THAT(notes, ContainsSubstring("Going back"));
  CHECK(results.size() == 2);
  CHECK(read_file(folder / "worktodo.txt").empty());
}

TEST_CASE_METHOD(Rig, "when one of all the cards fails, another takes its job up from the checkpoint") {
  const auto is_bad_card = [] { return std::string_view(std::getenv("CUDA_VISIBLE_DEVICES")) == "GPU-bad"; };
  door.cards = [&] {
    std::vector<gpu::Card> cards;
    const std::string_view visible = std::getenv("CUDA_VISIBLE_DEVICES");
    for (const char* uuid : {"GPU-bad", "GPU-good"}) {
      if (!visible.contains(uuid)) continue;
      cards.push_back({static_cast<int>(cards.size()), card.name, uuid, "0000:01:00.0", "13.0"});
    }
    return cards;
  };
  // The bad card fails only once the good one has run out of work.
  after_step = [&](const Transform&, const Moment& now) {
    while (!is_bad_card() && !std::filesystem::exists(folder / "held")) std::this_thread::sleep_for(Seconds(0.01));
    if (!is_bad_card() || now.steps < 5000) return;
    write_file(folder / "held", "");
    while (!std::filesystem::exists(folder / "results.txt")) std::this_thread::sleep_for(Seconds(0.01));
    throw std::runtime_error("the card is on fire");
  };
  write_file(folder / "worktodo.txt", "Test=9689\nTest=9941\n");
  Settings settings;
  settings.command = command;
  settings.cards = {"-d", "all"};
  settings.save_every = {1000};
  settings.command.engine.length = 1024;
  const pid_t child = start_child([&] {
    setenv("CUDA_VISIBLE_DEVICES", "GPU-bad,GPU-good", 1);
    if (freopen((folder / "out").c_str(), "a", stdout) == nullptr || dup2(STDOUT_FILENO, STDERR_FILENO) < 0) return 9;
    Log log;
    return run_with_console([&](Console& console) { return run_workers(settings, console, log, door); }, log);
  });
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 1);
  CHECK_THAT(read_file(folder / "out"),
             ContainsSubstring("lehmer: [0] the card is on fire") && ContainsSubstring("resumed at iteration") &&
                 ContainsSubstring("[1] M9689 is prime") && ContainsSubstring("[1] M9941 is prime"));
  CHECK(read_file(folder / "worktodo.txt").empty());
}

TEST_CASE_METHOD(Rig, "the self-test runs each pass once, and fails on a wrong value or round-off in any") {
  command.action = SelfTest{};
  variants = {"a:b", "a:2xb", "c:2xb", "c:b"};
  const Transform bad = fused(1, "a:2xb");

  SECTION("right") {
    run();
    CHECK(made ==
          std::vector{fused(1, "a:b"), bad, fused(1, "c:2xb"), fused(1), cufft(1, "z2z"), cufft(3, "z2z"), cufft(1)});
    CHECK_THAT(notes, ContainsSubstring("passed all 7 cases"));
  }
  SECTION("with too little memory for a case, or another device error") {
    const bool memory = GENERATE(true, false);
    after_step = [&](const Transform& on, const Moment&) {
      if (on == bad && memory) throw OutOfMemory("too little GPU memory for cuFFT");
      if (on == bad) throw DeviceError("off the bus");
    };
    if (memory) {
      run();
      CHECK_THAT(notes, ContainsSubstring("is skipped") && ContainsSubstring("all 6 cases that fit"));
    } else {
      CHECK_THROWS_AS(run(), DeviceError);
    }
  }
  SECTION("on a slow card that drives a display") {
    card.drives_display = true;
    after_step = [&](const Transform&, const Moment&) { clock += Seconds(0.004); };
    int looks_at_clock = 0;
    door.now = [&] {
      ++looks_at_clock;
      return clock;
    };
    run();
    CHECK(looks_at_clock >= 2 * 2 * 10000 / 5);  // Two cases, and two looks for each step of at most 20 ms.
    CHECK_THAT(notes, ContainsSubstring("passed all 7 cases"));
  }
  SECTION("wrong") {
    const Transform culprit = GENERATE(true, false) ? bad : cufft(1);
    const bool roundoff = GENERATE(false, true);
    after_step = [&](const Transform& on, const Moment& now) {
      if (on != culprit || now.steps != 100) return;
      if (roundoff) now.health.max_roundoff = 0.45;
      if (!roundoff) now.engine.add(now.x, now.x);
    };
    CHECK_THROWS_WITH(run(), "the self-test failed in 1 of 7 cases");
  }
}

TEST_CASE_METHOD(Recorder, "the memory test goes on after a fault, and then fails") {
  struct Memory : gpu::MemoryTest {
    [[nodiscard]] std::uint64_t bytes() const override { return 0; }
    std::vector<gpu::BadMemory> sweep() override { return {++sweeps == bad_sweep ? 1U : 0U, {1ULL << 35, 0x10}}; }
    int sweeps = 0;
    int bad_sweep = 0;
  } memory;
  run_memory_test(memory, 1, context());
  CHECK_THAT(notes, ContainsSubstring("passed"));
  memory.bad_sweep = memory.sweeps + 5;
  CHECK_THROWS_WITH(run_memory_test(memory, 2, context()), ContainsSubstring("found 1 faults"));
  CHECK_THAT(notes, ContainsSubstring("0000000000000010, at or shortly before byte 34359738368") &&
                        ContainsSubstring("Pass 2 of 2"));
}

}  // namespace
}  // namespace lehmer::test
