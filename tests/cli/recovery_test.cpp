// The real program, killed at random and fed faults.
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "cli/user.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/flaky_engine.hpp"
#include "support/catch.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::Program;
using test::User;

std::string true_res64(Exponent p, std::uint64_t iterations) {
  return res64_text(res64(test::lucas_residue(p, iterations)));
}

TEST_CASE_METHOD(User, "200 kills at random moments lose no result and double none") {
  const test::Words command{"--engine", "cpu", "-c", "500"};
  std::map<Exponent, std::string> expected;
  mpz_class p = 2000;
  std::mt19937 random(test::seed());

  // A slow machine gets longer between kills, so that they land in the work and not before it.
  std::chrono::microseconds longest(20000);
  int resumed = 0;
  write("worktodo.txt", "");
  for (int kills = 0; kills < 200;) {
    std::string lines = read("worktodo.txt");
    while (lines.size() < 40) {
      mpz_nextprime(p.get_mpz_t(), p.get_mpz_t());
      lines += fmt::format("Test={}\n", p.get_ui());
      expected[p.get_ui()] = true_res64(p.get_ui(), p.get_ui() - 2);
      std::ofstream(folder / "worktodo.txt") << lines;
    }
    Program program(folder.path(), command);
    std::this_thread::sleep_for(longest * (random() % 1000) / 1000);
    program.signal(SIGKILL);
    const test::Ending ending = program.finish();
    REQUIRE_THAT(ending.out + ending.err, !ContainsSubstring("damaged") && !ContainsSubstring("lehmer: "));
    kills += ending.status == -SIGKILL ? 1 : 0;
    resumed += ending.out.contains("resumed at") ? 1 : 0;
    longest = longest * (ending.out.contains("Lucas-Lehmer") ? 96 : 108) / 100;
  }
  CHECK(run(command).status == 0);
  CHECK(resumed > 10);

  std::map<Exponent, std::string> found;
  for (const test::Json& result : results()) {
    REQUIRE(found.emplace(result.at("exponent").get<Exponent>(), result.at("res64").get<std::string>()).second);
  }
  CHECK(found == expected);
  CHECK(read("worktodo.txt").empty());
  for (const std::string& name : folder.files()) {
    if (!name.starts_with("primes/")) CHECK_THAT(name, !ContainsSubstring(".ckpt") && !ContainsSubstring(".imported"));
  }
}

TEST_CASE_METHOD(User, "a self-test whose worker dies has failed, and gets no second try") {
  Program program(folder.path(), {"-r", "1", "--engine", "cpu"});
  program.await(": ok.");
  const std::string log = read("lehmer.log");
  const int parent = std::stoi(log.substr(log.find('[') + 1));
  pid_t worker = 0;
  std::ifstream(fmt::format("/proc/{0}/task/{0}/children", parent)) >> worker;
  if (worker <= 0) return;  // Not every kernel has that file.
  REQUIRE(kill(worker, SIGKILL) == 0);
  const test::Ending ending = program.finish();
  CHECK(ending.status == 1);
  CHECK_THAT(ending.err, ContainsSubstring("died of signal 9"));
}

TEST_CASE_METHOD(User, "each mode repairs an injected fault, shows it, and leaves no file") {
  test::Words words{"ll", "4423", "--inject-fault", "4000", GENERATE("--shift=0", "--checked", "--double-check")};
  const bool trial = GENERATE(false, true);
  if (trial) words.insert(words.end(), {"--iterations", "4100"});
  const test::Json result = run_for_json(words);
  CHECK(result.at("res64").get<std::string>() == true_res64(4423, trial ? 4100 : 4421));
  CHECK(result.at("error-code").get<std::string>() == "00100000");
  CHECK(folder.files().empty());

  words[3] = "4422";
  CHECK(run(words).status == 2);
}

TEST_CASE_METHOD(User, "--residues-every shows each residue asked for, and --expect judges the last") {
  const bool right = GENERATE(false, true);
  const std::string res64 = true_res64(2207, right ? 2205 : 2204);
  const auto ending = run({"ll", "2207", "--residues-every", "700", "--expect", res64});
  for (const int iteration : {700, 1400, 2100}) CHECK_THAT(ending.out, ContainsSubstring(true_res64(2207, iteration)));
  CHECK(ending.status == (right ? 0 : 1));
  CHECK_THAT(read("results-local.txt"), ContainsSubstring(true_res64(2207, 2205)));
}

}  // namespace
}  // namespace lehmer
