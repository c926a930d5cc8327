// ECM in the real program.
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "cli/user.hpp"

namespace lehmer::test {
namespace {

TEST_CASE_METHOD(User, "ecm finds what GMP-ECM finds with the same curves") {
  std::ifstream table(std::filesystem::path(__FILE__).parent_path() / "../data/ecm-factors.tsv");
  for (std::string line; std::getline(table, line);) {
    if (line.starts_with('#')) continue;
    CAPTURE(line);
    std::istringstream fields(line);
    const Words row(std::istream_iterator<std::string>(fields), {});
    const Json found = run_for_json({"ecm", row[0], "--sigma", row[1], "--b1", row[2], "--b2", row[3]});
    CHECK(found.at("GMP-ECM-param3").at("sigma").dump() == row[1]);
    CHECK(found.at("stage").dump() == row[4]);
    CHECK(std::ranges::count(found.at("factors"), Json(row[5])) == 1);
  }
  CHECK(read_local_results().size() == 12);
  CHECK(files() == Names{"results-local.txt"});
}

TEST_CASE_METHOD(User, "ecm's work lines give results as PrimeNet takes them") {
  write("worktodo.txt",
        "ECM2=1,2,499,-1,100,0,3,7\r\n"
        "ECM2=0123456789ABCDEF0123456789ABCDEF,1,2,499,-1,100,0,3,\"20959\"\r\n"
        "ecm2=1,2,67,-1,1000,100000\r\n");
  const Ending ending = run({"--engine", "cpu"});
  CHECK_THAT(ending.out + ending.err, ContainsSubstring("Suyama"));
  CHECK(read("worktodo.txt") == "ECM2=1,2,499,-1,100,0,3,7\r\n");
  const std::vector<Json> found = results();
  REQUIRE(found.size() == 2);
  for (const auto& [key, value] : Json::parse(R"({"status": "NF", "exponent": 499, "worktype": "ECM", "b1": 100,
      "b2": 10000, "curves": 3, "known-factors": ["20959"], "GMP-ECM-param3": {}, "format": "prpll",
      "aid": "0123456789ABCDEF0123456789ABCDEF"})")
                                      .get<Json::object_t>()) {
    CHECK(found[0].at(key) == value);
  }
  CHECK(found[1].at("status") == "F");
}

TEST_CASE_METHOD(User, "ecm splits tiny numbers and powers, and offers PrimeNet none but its own") {
  const Json tiny = run_for_json({"ecm", "21", "--b1", "100", "--submit"});
  CHECK(tiny.at("number") == "21");
  CHECK_FALSE((tiny.contains("exponent") || tiny.contains("format")));
  CHECK(files() == Names{"results-local.txt"});
  CHECK(21 % std::stoi(tiny.at("factors").at(0).get<std::string>()) == 0);
  CHECK(run_for_json({"ecm", "1000003^2", "--b1", "1000"}).at("factors") == Json::array({"1000003"}));
}

TEST_CASE_METHOD(User, "ecm refuses what it cannot factor before any curve runs") {
  const auto refused = [&](const std::string& number, const std::string& reason, Words more = {"--b1", "1000"}) {
    more.insert(more.begin(), {"ecm", number, "--save", "curves"});
    check_refused(more, 2, reason);
  };
  refused("2^499-", "malformed");
  refused("(2^499-1)/7", "not exact");
  refused("2^2^99", "too large");
  refused("3^20000+2", "too large");
  refused("1", "less than 2");
  refused("2^499", "even");
  refused("2", "is prime");
  refused("2^521-1", "is probably prime");
  refused("M1257787", "is prime");
  refused("M499", "give a bound", {});
  refused("M499", "B1 must be", {"--b1", "1"});
  refused("M499", "B2 must be", {"--b1", "100", "--b2", "99"});
  refused("M499", "curves must be", {"--b1", "100", "--curves", "0"});
  refused("M499", "sigma must be", {"--b1", "100", "--sigma", "4294967295", "--curves", "2"});

  const Ending ending = run({"ecm", "(2^28759-1)/226160777", "--b1", "1000"});
  CHECK(ending.status == 2);
  CHECK_THAT(ending.err, ContainsSubstring("probably prime"));
}

TEST_CASE_METHOD(User, "ECM that is killed again and again saves each curve once, and GMP-ECM goes on from there") {
  const Words words{"ecm", "2^349-1",  "--b1", "587",    "--b2",   "0",  "--sigma",
                    "2",   "--curves", "100",  "--save", "curves", "-c", "500"};
  // A slow machine gets longer between kills.
  for (std::chrono::milliseconds life(30); read_local_results().empty(); life += life / 6) {
    Program program(folder.path(), words);
    std::this_thread::sleep_for(life);
    program.signal(SIGKILL);
    REQUIRE(program.finish().err.empty());
  }
  REQUIRE(read_local_results().size() == 1);
  const std::string text = read("curves");
  std::multiset<std::string_view> lines;
  for (const TextLine& line : lines_of(text)) lines.insert(line.text);
  CHECK(lines.size() >= 12);
  CHECK(std::ranges::adjacent_find(lines) == lines.end());

  const std::string resume =
      "cd '" + folder.path().string() + "' && grep SIGMA=13\\; curves >one && ecm -resume one 587 29383 >said";
  // NOLINTNEXTLINE(bugprone-command-processor,concurrency-mt-unsafe)
  if (WEXITSTATUS(std::system(resume.c_str())) == 127) {
    WARN("GMP-ECM is not installed");
    return;
  }
  CHECK_THAT(read("said"), ContainsSubstring("found in step 2: 1779973928671"));
}

}  // namespace
}  // namespace lehmer::test
