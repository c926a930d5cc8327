// P-1 in the real program.
#include <chrono>
#include <set>
#include <thread>

#include "cli/user.hpp"

namespace lehmer::test {
namespace {

bool has_factor(const Json& result, const char* factor) {
  return std::ranges::count(result.at("factors"), factor) == 1;
}

TEST_CASE_METHOD(User, "pm1 reports its factors and bounds as PrimeNet takes them") {
  const Json found = run_for_json({"pm1", "263", "--b1", "3527", "--b2", "16477", "--known-factors", "23671"});
  CHECK(found.at("worktype") == "P-1");
  CHECK(found.at("status") == "F");
  CHECK(found.at("factors") == Json::array({"13572264529177"}));
  CHECK(found.at("known-factors") == Json::array({"23671"}));
  CHECK(found.at("b1") == 3527);
  CHECK(found.at("b2") == 16477);

  const Json none = run_for_json({"pm1", "1277", "--b1", "1000", "--b2", "0"});
  CHECK(none.at("status") == "NF");
  CHECK_FALSE((none.contains("factors") || none.contains("b2")));
  CHECK(files() == Names{"results-local.txt"});
  CHECK_THAT(run({"pm1", "9973"}).out, ContainsSubstring("The chance of a factor is"));
}

TEST_CASE_METHOD(User, "pm1 refuses bad bounds and false factors") {
  check_refused({"pm1", "263", "--b1", "1000", "--b2", "999"}, 2, "below B1");
  check_refused({"pm1", "263", "--b1", "1"}, 2, "B1 must be from");
  check_refused({"pm1", "263", "--b1", "1000000001"}, 2, "B1 must be from");
  check_refused({"pm1", "263", "--b2", "10000000000001"}, 2, "B2 must be at most");
  check_refused({"pm1", "263", "--known-factors", "23673"}, 2, "not a factor");
  check_refused({"pm1", "264"}, 2, "not prime");

  write("CUDALucas.ini", "Stage2MemoryMiB=1\n");
  const Ending ending = run({"pm1", "8704219", "--b1", "1873", "--b2", "567209", "--engine", "cpu"});
  CHECK(ending.status == 2);
  CHECK_THAT(ending.err, ContainsSubstring("Stage2MemoryMiB of at least 11"));
}

TEST_CASE_METHOD(User, "P-1 comes before a test that lacks it, and a factor cancels the test") {
  write("worktodo.txt", "Test=1103,0,0\nTest=1279,0,0\nPminus1=1,2,541,-1,379,809\nPfactor=1,2,263,-1,10,1\n");
  REQUIRE(run({"--engine", "cpu"}).status == 0);
  std::multiset<std::string> outcomes;
  for (const Json& result : results()) {
    outcomes.insert(result.at("exponent").dump() + " " + result.at("worktype").get<std::string>() + " " +
                    result.at("status").get<std::string>());
  }
  CHECK(outcomes == std::multiset<std::string>{"1103 P-1 F", "1279 P-1 NF", "1279 LL P", "541 P-1 F", "263 P-1 F"});
  CHECK(read("worktodo.txt").empty());
}

TEST_CASE_METHOD(User, "the next line has the card only until the GCD before a test is done") {
  write("worktodo.txt", "B1=2,B2=2;Test=1257787,0,0\nTest=1398269\n");
  CHECK(run_and_stop({"--engine", "cpu"}, "test of M1257787").status == 0);
  CHECK(read("worktodo.txt") == "B1=2,B2=2;Test=1257787,0,1\nTest=1398269\n");
}

TEST_CASE_METHOD(User, "a work line with B2 = 0 leaves B2 to be chosen") {
  write("worktodo.txt", "Pminus1=1,2,1277,-1,1000,0\n");
  CHECK(run_for_json({"--engine", "cpu"}).at("b2") > 1000);
}

TEST_CASE_METHOD(User, "P-1 that is killed in either stage or in its GCD goes on from there") {
  const Words words{"pm1", "100291", "--b1", "47", "--b2", "349", "--engine", "cpu", "-c", "10"};
  const std::string moment = GENERATE("M100291 stage 1", "M100291 stage 2", "M100291 stage 2 100");
  CAPTURE(moment);
  write("results-local.txt.lck", "");  // A kill that comes late must not find the job gone.
  Program program(folder.path(), words);
  program.await(moment);
  program.signal(SIGKILL);
  REQUIRE(program.finish().status == -SIGKILL);
  std::filesystem::remove(folder / "results-local.txt.lck");
  const Ending ending = run(words);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring("resumed at iteration") || !ContainsSubstring("P-1 of"));
  REQUIRE(read_local_results().size() == 1);
  CHECK(has_factor(read_local_results().front(), "131605861841"));
}

TEST_CASE_METHOD(User, "P-1 that is killed again and again finds its factor once") {
  const Words words{"pm1", "100357", "--b1", "1231", "--b2", "32987", "--engine", "cpu", "-c", "200"};
  // A slow machine gets longer between kills.
  for (std::chrono::milliseconds life(40); read_local_results().empty(); life += life / 6) {
    Program program(folder.path(), words);
    std::this_thread::sleep_for(life);
    program.signal(SIGKILL);
    REQUIRE(program.finish().err.empty());
  }
  REQUIRE(read_local_results().size() == 1);
  CHECK(has_factor(read_local_results().front(), "4238204253846161"));
}

}  // namespace
}  // namespace lehmer::test
