// The real program, end to end, as a user or a script meets it.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <nlohmann/json.hpp>
#include <string>

#include "cli/user.hpp"
#include "storage/checkpoint.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::Matches;

/// Hours of work, for the tests that stop it.
Words long_test() { return {"3021377", "--engine", "cpu", "-x", "10"}; }

TEST_CASE_METHOD(User, "both verdicts reach the screen and the results file, from exponent 2 up") {
  const auto [p, prime] = GENERATE(table<int, bool>({{2, true},
                                                     {3, true},
                                                     {5, true},
                                                     {7, true},
                                                     {11, false},
                                                     {23, false},
                                                     {127, true},
                                                     {9689, true},
                                                     {9697, false}}));
  const Ending ending = run({std::to_string(p)});
  CHECK(ending.status == 0);
  CHECK(ending.err.empty());
  CHECK_THAT(ending.out, ContainsSubstring("M" + std::to_string(p) + (prime ? " is prime" : " is composite")));
  CHECK_THAT(ending.out, ContainsSubstring("so the CPU does the work"));
  const Json result = Json::parse(read_file(folder / "results-local.txt"));
  CHECK(result["status"] == (prime ? "P" : "C"));
  CHECK(result["exponent"] == p);
}

TEST_CASE_METHOD(User, "--json prints exactly the line of the results file, with PrimeNet's fields") {
  const Ending ending = run({"ll", "11", "--shift", "3", "--json", "--dir", "a new/folder"});
  CHECK(ending.out == read_file(folder / "a new/folder/results-local.txt"));
  CHECK_THAT(ending.err, ContainsSubstring("M11 is composite"));
  CHECK_THAT(ending.out,
             StartsWith(R"({"status":"C","exponent":11,"worktype":"LL","res64":"00000000000006C8","shift-count":7,)"
                        R"("error-code":"00000000","fft-length":0,"program":{"name":"lehmer","version":")"));
  CHECK_FALSE(Json::parse(ending.out).contains("format"));
  CHECK_THAT(Json::parse(ending.out)["timestamp"].get<std::string>(), Matches(R"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"));
}

TEST_CASE_METHOD(User, "the same test run again at once has a result of its own") {
  for (int again = 0; again < 3; ++again) CHECK(run({"11", "--shift", "3"}).status == 0);
  CHECK(read_local_results().size() == 3);
}

TEST_CASE_METHOD(User, "--iterations gives the known residue with any shift, and touches no file") {
  write_file(folder / "ll-22679.ckpt", "not even read");
  const Json trial = run_for_json({"ll", "22679", "--iterations", "1000", "--shift", GENERATE("0", "22678")});
  CHECK(trial["res64"] == "F602AA618A821226");  // From Mlucas's self-test.
  CHECK(trial["exponent"] == 22679);
  CHECK(trial["iterations"] == 1000);
  CHECK(trial["engine"] == "cpu");
  CHECK(trial["fft-length"] == 0);
  CHECK(trial["max-roundoff"] == 0);
  CHECK(trial["us-per-iteration"] > 0);
  CHECK(folder.files() == Names{"ll-22679.ckpt"});
}

TEST_CASE_METHOD(User, "--iterations may pass the end of the test") {
  CHECK(run_for_json({"127", "--iterations", "125"})["res64"] == "0000000000000000");
  CHECK(run_for_json({"127", "--iterations", "1000"})["res64"] == "0000000000000002");
}

TEST_CASE_METHOD(User, "-h and -v answer and succeed") {
  for (const Words& words : {Words{"-h"}, Words{"ll", "--help"}}) {
    const Ending help = run(words);
    CHECK(help.status == 0);
    CHECK_THAT(help.out, ContainsSubstring("--iterations N"));
  }
  CHECK(run({"-v"}).out == "lehmer " LEHMER_VERSION "\n");
}

TEST_CASE_METHOD(User, "bad input gets one line and status 2") {
  check_refused({"62000001"}, 2, "the factor 3");
  for (const char* exponent : {"0", "1", "-7", "12x", "2147483659", "99999999999999999999999", "0x7f", "1\n3"}) {
    check_refused({exponent}, 2, "the exponent must be a whole number from 2 to 2147483647");
    check_refused({"ll", exponent}, 2, "the exponent must be");
  }
  check_refused({}, 2, "give an exponent");
  check_refused({"ll"}, 2, "give an exponent");
  check_refused({"127", "521"}, 2, "only one exponent");
  check_refused({"127", "--fast"}, 2, "unknown flag '--fast'");
  check_refused({"ll", "127", "-z"}, 2, "unknown flag '-z'");
  check_refused({"127", "--engine", "gpu"}, 2, "--engine must be");
  check_refused({"127", "-d", "99"}, 2, "no device 99");
  check_refused({"127", "-d", "-1"}, 2, "the device must be");
  check_refused({"127", "-saveall"}, 2, "unknown flag '-saveall'");
  check_refused({"127", "-e", "48"}, 2, "-e must be");
  check_refused({"127", "-i", "other.ini"}, 2, "cannot read other.ini");
  check_refused({"127", "--expect", "12AB"}, 2, "16 hex digits");
  check_refused({"127", "--submit", "--inject-fault", "5"}, 2, "nothing to --submit");
  check_refused({"127", "-r"}, 2, "only one");
  check_refused({"--shift", "5"}, 2, "--shift needs an exponent");
  check_refused({"lll", "127"}, 2, "'lll' is no command");
  check_refused({"work.txt"}, 2, "there is no work file 'work.txt'");
  check_refused({"-cufftbench", "1", "2"}, 2, "cufftbench");
  check_refused({"127", "-f", "4X"}, 2, "-f must be");
  check_refused({"127", "--shift", "127"}, 2, "less than the exponent");
  check_refused({"127", "--shift"}, 2, "--shift");
  check_refused({"127", "--iterations", "0"}, 2, "--iterations must be");
  check_refused({"127", "--dir", ""}, 2, "--dir");
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(User, "a missing GPU or an unwritable folder gets one line and status 1") {
  check_refused({"127", "--engine", "cufft"}, 1, "no usable GPU");
  check_refused({"77232917"}, 1, "--engine cpu");
  CHECK_THAT(read("lehmer.log"), ContainsSubstring("Error: no usable GPU"));
  for (const Words& mode : {Words{"-r"}, Words{"-memtest"}, Words{"-cufftbench", "1", "2", "1"}})
    check_refused(mode, 1, "");
  std::filesystem::create_directory(folder / "results-local.txt");
  check_refused({"127"}, 1, "cannot write results-local.txt");
  write_file(folder / "file", "");
  check_refused({"127", "--dir", "file/below"}, 1, "cannot create the folder file/below");
  check_refused({"127", "--dir", "/proc"}, 1, "cannot write /proc/");  // Not even root may.
}

TEST_CASE_METHOD(User, "each stop signal saves and exits cleanly within 2 seconds") {
  Program program(folder.path(), long_test());
  program.await("res64");
  const auto sent = std::chrono::steady_clock::now();
  program.signal(GENERATE(SIGINT, SIGTERM, SIGHUP, SIGUSR1));
  const Ending ending = program.finish();
  CHECK(std::chrono::steady_clock::now() - sent < std::chrono::seconds(2));
  CHECK(ending.status == 0);
  REQUIRE(files() == Names{"ll-3021377.ckpt", "c3021377"});
  const std::uint64_t saved = decode_checkpoint(read_file(folder / "ll-3021377.ckpt")).state.iteration;
  CHECK_THAT(ending.out, ContainsSubstring("Stopped at iteration " + std::to_string(saved) + "."));
}

TEST_CASE_METHOD(User, "the same command resumes a test, and one that contradicts it is refused") {
  REQUIRE(run_and_stop(long_test(), "res64").status == 0);
  CHECK_THAT(run_and_stop(long_test(), "Lucas-Lehmer test").out, ContainsSubstring("resumed at iteration"));
  check_refused({"3021377", "--engine", "cpu", "--shift", "0"}, 2, "--dir");
}

TEST_CASE_METHOD(User, "a second process on the same job is refused until the first is dead") {
  Program first(folder.path(), long_test());
  first.await("Lucas-Lehmer test");
  check_refused(long_test(), 1, "already running");
  first.signal(SIGKILL);
  CHECK(first.finish().status == -SIGKILL);
  CHECK(run_and_stop(long_test(), "Lucas-Lehmer test").status == 0);
}

TEST_CASE_METHOD(User, "a file gets plain lines") {
  const std::string log = run_and_stop(long_test(), "res64").out;
  CHECK(log.find_first_of("\r\x1b[") == std::string::npos);
  CHECK_THAT(log, Matches(R"((.*\n)+(M3021377 +[\d.]+% +\d+/3021375  res64 [\dA-F]{16}  round-off 0.0000  )"
                          R"([\d.]+ us/iter  ETA [\dd :]+\n)+Stopped.*\n)"));
}

TEST_CASE_METHOD(User, "a terminal gets a bar that is redrawn in place, and erased before each line") {
  Program program(folder.path(), long_test(), Program::Output::kTerminal);
  program.await("res64");
  program.signal(SIGINT);
  const std::string screen = program.finish().out;
  CHECK_THAT(screen, ContainsSubstring("\r\x1b[K[....") && ContainsSubstring("\r\x1b[KM3021377"));
  CHECK_THAT(screen, EndsWith("resumes there.\r\n"));
}

TEST_CASE_METHOD(User, "the strong modes, --expect and --inject-fault reach the test") {
  const std::string right = run_for_json({"9697"})["res64"];
  const Names before = files();
  for (const char* mode : {"--checked", "--double-check"}) {
    const Json result = run_for_json({"ll", "9697", mode, "--inject-fault", "5000", "--expect", "0x" + right});
    CHECK(result["error-code"] != "00000000");
    CHECK_FALSE(result.contains("format"));
  }
  CHECK(files() == before);
  CHECK(read_local_results().size() == 1);
  CHECK(run({"11", "--expect", "00000000000006c9"}).status == 1);
  CHECK(run({"2", "--expect", "0000000000000000"}).status == 0);
  CHECK(run_for_json({"11", "--submit"})["format"] == "prpll");
  CHECK_THAT(run({"9697", "--residues-every", "3000"}).out,
             ContainsSubstring("3000/9695") && ContainsSubstring("6000/9695") && ContainsSubstring("9000/9695"));
}

TEST_CASE_METHOD(User, "the ini names the files and lays out the reports, and flags beat it") {
  write("CUDALucas.ini",
        "ResultsFile=mine.txt\nUserName=Ann\nComputerName=\"the \u00e9\\ box\"\nDeviceNumber=7\nColour=red\n"
        "OutputHInterval=2\nOutputHeader=head\nOutputString=at%i\n");
  const Ending ending =
      run({"9697", "--submit", "-d", "0", "-x", "3000", "-c", "5000", "-s", "copies", "-threads", "256", "128"});
  CHECK_THAT(ending.out, ContainsSubstring("CUDALucas.ini line 5 is ignored: the key 'Colour' is unknown") &&
                             ContainsSubstring("head\nat     3000\n") && ContainsSubstring("at     6000\nhead\n"));
  CHECK(results("mine.txt").at(0)["user"] == "Ann");
  CHECK(results("mine.txt").at(0)["computer"] == "the \u00e9\\ box");
  CHECK(std::ranges::any_of(files(), [](const std::string& name) { return name.starts_with("copies/s9697.5000."); }));

  write("CUDALucas.ini", "\nDeviceNumber=first\n");
  check_refused({"127"}, 2, "CUDALucas.ini line 2: DeviceNumber must be");
  CHECK_THAT(read("lehmer.log"), Matches(R"((\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ \[\d+\] .*\n)+)") &&
                                     ContainsSubstring("lehmer " LEHMER_VERSION) &&
                                     ContainsSubstring("the cpu engine") &&
                                     ContainsSubstring("Error: CUDALucas.ini line 2"));
}

TEST_CASE_METHOD(User, "a CUDALucas folder hears once that its results change") {
  CHECK_THAT(run({"11"}).out, !ContainsSubstring("PrimeNet"));
  write("results.txt", "M( 100003 )C, 0x8d786a5fbe4d0d3e, offset = 83416, n = 8K, CUDALucas v2.06\n");
  CHECK_THAT(run({"11"}).out, ContainsSubstring("PrimeNet has not confirmed"));
  CHECK_THAT(run({"11"}).out, !ContainsSubstring("PrimeNet"));
}

TEST_CASE_METHOD(User, "keys typed on the terminal change a running test") {
  Program program(folder.path(), {"3021377", "--engine", "cpu", "-k"}, Program::Output::kTerminal);
  program.await("Lucas-Lehmer test");
  program.type("sz\n");
  program.await("SaveAllCheckpoints=1\r\nSaveFolder");
  program.type("\x03");
  CHECK(program.finish().status == 0);
  CHECK(std::filesystem::exists(folder / "savefiles"));
}

TEST_CASE_METHOD(User, "-r on the CPU engine finds the known residues") {
  const Ending ending = run({"-r", "--engine", "cpu"});
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring("M86243 res64 23992CCD735A03D9") && ContainsSubstring("passed"));
}

}  // namespace
}  // namespace lehmer::test
