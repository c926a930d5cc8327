// Real worker processes, on a card that fails, hangs or takes its process with it.
#include "work/supervisor.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "app/engine_choice.hpp"
#include "cli/log.hpp"
#include "engine/gmp_allocator.hpp"
#include "support/catch.hpp"
#include "work/bench.hpp"
#include "work/result_json.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;

[[noreturn]] void hang() {
  for (;;) pause();
}

struct Supervised : test::Bench {
  Supervised() : Bench(211) {
    policy.hang_time = Seconds(0.5);
    policy.save_every = {20};
    home.deliver = [this](const std::vector<std::string>& lines) {
      write_file(folder / "result", lines.at(0));
      return true;
    };
    for (std::size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals.at(at), nullptr, &handlers.at(at));
  }
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;
  ~Supervised() override {
    for (std::size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals.at(at), &handlers.at(at), nullptr);
  }

  int supervised(const Work& work) {
    const auto count = [&](const std::string& text) {
      ++restarts;
      warnings += text;
    };
    return supervise(work, count, {.max_restarts = 2, .pause = {}, .stop_patience = Seconds(0.1)});
  }

  /// The first `failures` workers meet `failure` after 50 iterations of their own.
  int run_failing(int failures, const std::function<void()>& failure) {
    engines.after_step = [&](const test::Moment& now) {
      if (restarts < failures && now.steps == 50) failure();
    };
    return supervised([&](std::atomic<bool>& /*stop*/) { return run() == Stage::kDone ? 0 : 9; });
  }

  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ};
  std::array<struct sigaction, kSignals.size()> handlers{};
  int restarts = 0;
  std::string warnings;
};

TEST_CASE_METHOD(Supervised, "a worker that fails is replaced, a bounded number of times, and the saves stand") {
  using Failure = std::pair<std::string, std::function<void()>>;
  const Failure failure = GENERATE(Failure{"off the bus", [] { throw DeviceError("off the bus"); }},
                                   Failure{"died of signal 9", [] { raise(SIGKILL); }}, Failure{"not answered", hang});
  CHECK_THROWS_WITH(run_failing(3, failure.second),
                    ContainsSubstring("2 restarts") && ContainsSubstring(failure.first));
  CHECK(decode_checkpoint(read_file(file("ll-", ".ckpt"))).state.iteration >= 60);

  restarts = 0;
  CHECK(run_failing(1, failure.second) == 0);
  CHECK(restarts == 1);
  CHECK_THAT(warnings, ContainsSubstring(failure.first));
  CHECK(read_file(folder / "result") == right_result()[0]);
}

TEST_CASE_METHOD(Supervised, "restarts are counted in the result, with or without a save between them") {
  policy.save_every = {GENERATE(0U, 20U)};
  home.result_line = [](const Result& result, const EngineInfo& engine) { return result_json(result, engine, {}, {}); };
  CHECK(run_failing(2, [] { raise(SIGKILL); }) == 0);
  CHECK_THAT(read_file(folder / "result"), ContainsSubstring(R"("error-code":"00000000","errors":{"restarts":2})"));
}

TEST_CASE_METHOD(Supervised, "a restart keeps to its card, whatever its number has become") {
  const auto choose = [&](auto&) {
    const std::array<std::vector<std::string>, 3> present{{{"a", "b", "c"}, {"a", "c"}, {"b", "c"}}};
    GpuDoor door;
    door.cards = [&] {
      std::vector<gpu::Card> cards;
      for (const std::string& uuid : present.at(static_cast<std::size_t>(restarts))) {
        cards.push_back({static_cast<int>(cards.size()), "", uuid, "", ""});
      }
      return cards;
    };
    const gpu::Card card = choose_card(1, door);
    DeviceWatch::card_works();
    if (restarts == 0) throw DeviceError("off the bus");
    return card.uuid == "b" ? 0 : 9;
  };
  CHECK(supervised(choose) == 0);
  CHECK_THAT(warnings, ContainsSubstring("the card b is gone"));
}

TEST_CASE_METHOD(Supervised, "the log opens once, whichever process writes to it") {
  Log log(folder.path(), "lehmer");
  supervised([&](auto&) {
    log.write("Worker");
    return 0;
  });
  log.write("Parent");
  const std::string text = read_file(folder / "lehmer.log");
  CHECK(text.rfind("runs as") < text.find("Worker"));
}

TEST_CASE_METHOD(Supervised, "what a restart cannot cure comes out as it is") {
  CHECK(supervised([](auto&) { return 7; }) == 7);
  CHECK_THROWS_AS(supervised([](auto&) -> int { throw std::invalid_argument("bad"); }), std::invalid_argument);
  CHECK_THROWS_WITH(supervised([](auto&) -> int { throw DeviceError("no driver"); }), "no driver");
  CHECK_THROWS_WITH(run_failing(1, [] { throw std::runtime_error("no disk"); }), "no disk");
  CHECK(restarts == 0);
}

TEST_CASE_METHOD(Supervised, "a card that is missing just after its failure is waited for") {
  CHECK(supervised([&](auto&) {
          DeviceWatch::card_works();
          if (restarts == 0) throw DeviceError("off the bus");
          if (restarts == 1) throw std::invalid_argument("there is no device 1");
          return 3;
        }) == 3);
}

TEST_CASE_METHOD(Supervised, "a long set-up is no hang for being stopped") {
  const auto set_up = [](std::atomic<bool>& stopped) {
    const DeviceWatch watch;
    std::this_thread::sleep_for(Seconds(1.5));
    stopped = true;
    std::this_thread::sleep_for(Seconds(0.3));
    return 3;
  };
  CHECK(supervise(set_up, {}, {.stop_patience = Seconds(1)}) == 3);
}

TEST_CASE_METHOD(Supervised, "time away from the card is no hang") {
  each_step = [&] {
    if (steps.size() == 3) std::this_thread::sleep_for(2 * policy.hang_time);
  };
  CHECK(run_failing(0, hang) == 0);
  CHECK(restarts == 0);
}

TEST_CASE_METHOD(Supervised, "a signal to either process stops the work, and a hung card does not outlast it") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGUSR1);
  const bool to_parent = GENERATE(false, true);
  CHECK(supervised([&](std::atomic<bool>& stopped) {
          kill(to_parent ? supervisor_pid() : getpid(), signal);
          while (!stopped) std::this_thread::yield();
          return 3;
        }) == 3);
  CHECK_THROWS_WITH(supervised([&](auto&) -> int {
                      const DeviceWatch watch;
                      raise(signal);
                      hang();
                    }),
                    ContainsSubstring("not answered"));
  CHECK(restarts == 0);
}

TEST_CASE_METHOD(Supervised, "a stop abandons an endless call on the CPU, and saves the last state that was checked") {
  policy.save_every = {};
  policy.report_every = {20};
  engines.after_step = [&](const test::Moment& now) {
    if (now.steps < 50) return;
    raise(SIGTERM);
    hang();
  };
  CHECK(supervised([&](std::atomic<bool>& stop_flag) {
          set_cpu_worker(true);
          start();
          static_cast<void>(JobRun(*job, home, {*this, stop_flag, policy}).complete());
          return 9;
        }) == 0);
  CHECK(decode_checkpoint(read_file(file("ll-", ".ckpt"))).state.iteration == 40);
  engines.after_step = [](const test::Moment& /*now*/) {};
  CHECK(run() == Stage::kDone);
  CHECK(read_file(folder / "result") == right_result()[0]);
}

TEST_CASE_METHOD(Supervised, "a set-up on the CPU never times out, and a stop ends it with status 0") {
  CHECK(supervised([&](auto&) -> int {
          set_cpu_worker(true);
          const DeviceWatch watch(Seconds(0.01));
          std::this_thread::sleep_for(Seconds(0.4));
          raise(SIGTERM);
          hang();
        }) == 0);
  CHECK(warnings == "Stopped during the set-up.");
}

TEST_CASE_METHOD(Supervised, "a failed allocation in GMP is out of memory, on any thread, and causes no restart") {
  const bool is_reallocation = GENERATE(false, true);
  const auto exhaust_memory = [&](auto&) {
    set_gmp_out_of_memory_handler(exit_out_of_memory);
    DeviceWatch::card_works();
    std::jthread([&] {
      mpz_class number;
      if (is_reallocation) number = 1;
      const rlimit limit{1 << 30, 1 << 30};
      setrlimit(RLIMIT_AS, &limit);
      mpz_realloc2(number.get_mpz_t(), mp_bitcnt_t{1} << 35);
    }).join();
    return 0;
  };
  CHECK_THROWS_WITH(supervised(exhaust_memory), "out of memory");
  CHECK(restarts == 0);
}

TEST_CASE_METHOD(Supervised, "a worker dies with its parent") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t parent = fork();
  if (parent == 0) {
    _exit(supervised([&](auto&) {
      kill(supervisor_pid(), SIGKILL);
      std::this_thread::sleep_for(Seconds(10));
      return static_cast<int>(write(ends[1], "!", 1));
    }));
  }
  close(ends[1]);
  char sign_of_life = 0;
  CHECK(read(ends[0], &sign_of_life, 1) == 0);
  close(ends[0]);
  waitpid(parent, nullptr, 0);
}

}  // namespace
}  // namespace lehmer
