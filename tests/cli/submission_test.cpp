// Which results and proofs reach the files that AutoPrimeNet sends.
#include <filesystem>
#include <string>
#include <tuple>

#include "cli/user.hpp"

namespace lehmer::test {
namespace {

TEST_CASE_METHOD(User, "a command-line job writes nothing that AutoPrimeNet sends, unless it has --submit") {
  Words arguments = GENERATE(Words{"11"}, Words{"prp", "1277", "--proof-power", "5"}, Words{"tf", "1009", "10", "20"},
                             Words{"pm1", "263", "--b1", "100"}, Words{"ecm", "M499", "--b1", "50", "--curves", "1"});
  CAPTURE(arguments);
  const bool has_proof = arguments.front() == "prp";
  write("prime.ini", "[PrimeNet]\ngpuowl = True\n");
  Names expected{"prime.ini", "results-local.txt"};
  if (has_proof) expected.insert("proof-local/1277-5.proof");

  const std::string output = run(arguments).out;
  CHECK_THAT(output, ContainsSubstring("The result is in results-local.txt, which is not sent"));
  if (has_proof) CHECK_THAT(output, ContainsSubstring("The proof is in proof-local/1277-5.proof."));
  CHECK(files() == expected);

  arguments.emplace_back("--submit");
  CHECK_THAT(run(arguments).out, ContainsSubstring("The result is in results.txt."));
  expected.insert("results.txt");
  if (has_proof) expected.insert("proof/1277-5.proof");
  CHECK(files() == expected);
  CHECK(results().size() == 1);
  CHECK(read_local_results().size() == 1);
}

TEST_CASE_METHOD(User, "a command-line result that version 0.2.0 left undelivered is kept, and is not sent") {
  // That version saved the result with results.txt as its destination, and found results.txt.lck.
  std::filesystem::copy(std::filesystem::path(__FILE__).parent_path() / "../data/stored/undelivered-local",
                        folder.path(), std::filesystem::copy_options::recursive);
  write("worktodo.txt", "");
  const Ending ending = run(GENERATE(Words{}, Words{"prp", "1277"}));
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring("The result is in results-local.txt"));
  CHECK(files() == Names{"worktodo.txt", "results-local.txt", "proof-local/1277-2.proof"});
  REQUIRE(read_local_results().size() == 1);
  CHECK(read_local_results().front().at("res64") == "076D5C08E15214ED");
  CHECK(run({"verify", "proof-local/1277-2.proof"}).status == 0);
}

TEST_CASE_METHOD(User, "a proof that Prime95 would not submit is kept local, and its result does not announce it") {
  const auto [power, residue_type, is_submitted] =
      GENERATE(std::tuple("4", "1", false), std::tuple("5", "1", true), std::tuple("5", "2", false),
               std::tuple("5", "3", false), std::tuple("5", "4", false));
  const Json result = run_for_json({"prp", "1277", "--submit", "--proof-power", power, "--residue-type", residue_type});
  CHECK(result.contains("proof") == is_submitted);
  const std::string directory = is_submitted ? "proof" : "proof-local";
  CHECK(files() == Names{"results.txt", directory + "/1277-" + power + ".proof"});
}

TEST_CASE_METHOD(User, "a work line of residue type 2 builds no proof by default") {
  write("worktodo.txt", "PRP=1,2,1277,-1,99,0,3,2\n");
  CHECK_FALSE(run_for_json({}).contains("proof"));
  CHECK(files() == Names{"results.txt", "worktodo.txt"});
}

TEST_CASE_METHOD(User, "AutoPrimeNet 2's prime.ini sets the file names, and the proof power unless the user does") {
  write("prime.ini",
        "[PrimeNet]\nworkfile = old.txt\nresultsfile = old-results.txt\ngpuowl = True\nwork_file = work.txt\n"
        "results_file = done.txt\nProofPowerMult = 2\nProofPower = 5\n");
  write("work.txt", "PRP=1,2,1277,-1\n");
  CHECK(run_for_json({}).at("proof").at("power") == 5);
  CHECK(results("done.txt").size() == 1);
  write("work.txt", "PRP=1,2,1277,-1\n");
  CHECK(run_for_json({"--proof-power", "6"}).at("proof").at("power") == 6);
}

TEST_CASE_METHOD(User, "a queue that ends says what is left, and why") {
  SECTION("skipped lines") {
    write("worktodo.txt", "Test=15\nTest=11\nTest=12x\n");
    CHECK_THAT(
        run({}).out,
        ContainsSubstring("2 lines of worktodo.txt are left, skipped for the reasons given above: now lines 1, 2.") &&
            !ContainsSubstring("No work is left"));
  }
  SECTION("an add file that cannot be merged") {
    write("worktodo.txt", "Test=11\n");
    write("worktodo.add", std::string("\xff\xfeT\0e\0", 6));
    const Ending ending = run({});
    CHECK(ending.status == 1);
    CHECK_THAT(ending.err, ContainsSubstring("the work in worktodo.add is left") && ContainsSubstring("UTF-16"));
    CHECK(results().size() == 1);
  }
  SECTION("another work file") {
    write("worktodo.txt", "Test=11\n");
    const std::string hint = "worktodo.txt has work, which is served by 'lehmer worktodo.txt'.";
    check_refused({"--worker", "0"}, 2, hint);
    write("worktodo-0.txt", "");
    write("worktodo-1.txt", "Test=23\n");
    CHECK_THAT(run({"--worker", "0"}).out, ContainsSubstring(hint) && ContainsSubstring("'lehmer --worker 1'"));
  }
}

}  // namespace
}  // namespace lehmer::test
