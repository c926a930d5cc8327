// Many workers, AutoPrimeNet's folders and `lehmer status`, as a user meets them.
#include <fmt/core.h>

#include <map>
#include <random>
#include <thread>

#include "cli/user.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/flaky_engine.hpp"

namespace lehmer::test {
namespace {

namespace fs = std::filesystem;

struct Operator : User {
  [[nodiscard]] Json status(Words words = {}) const {
    words.emplace_back("status");
    return run_for_json(words);
  }

  void await_news(const std::string& job) const {
    poll_until([&] { return fs::exists(folder / (job + ".status")); }, "news of " + job);
  }

  void set_up_autoprimenet(const std::string& keys) const {
    write("prime.ini", "[PrimeNet]\r\nworkfile = worktodo.txt\r\n" + keys);
  }

  /// Stops a queue once it has told of its job.
  void begin(const Words& words, const std::string& job) const {
    Program program(folder.path(), words);
    await_news(job);
    program.signal(SIGTERM);
    REQUIRE(program.finish().status == 0);
  }
};

TEST_CASE_METHOD(Operator, "eight processes that are killed at random do 200 jobs, each once") {
  std::map<Exponent, std::string> expected;
  std::string lines;
  for (mpz_class p = 1000; expected.size() < 200;) {
    mpz_nextprime(p.get_mpz_t(), p.get_mpz_t());
    lines += fmt::format("Test={}\n", p.get_ui());
    expected[p.get_ui()] = res64_text(res64(lucas_residue(p.get_ui(), p.get_ui() - 2)));
  }
  write("worktodo.txt", lines);
  const Words command{"--engine", "cpu", "--wait", "-c", "1000"};
  std::array<std::optional<Program>, 8> workers;
  for (std::optional<Program>& worker : workers) worker.emplace(folder.path(), command);

  // One dies whenever the queue has moved, so that a slow machine sees as many kills among the work as a fast one.
  std::mt19937 random(seed());
  int kills = 0;
  for (; !lines.empty(); ++kills) {
    poll_until([&] { return read("worktodo.txt") != lines; }, "a result");
    lines = read("worktodo.txt");
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30000));
    std::optional<Program>& victim = workers.at(random() % workers.size());
    victim->signal(SIGKILL);
    const Ending ending = victim->finish();
    REQUIRE((ending.status == -SIGKILL && ending.err.empty()));
    victim.emplace(folder.path(), command);
  }
  CHECK(kills >= 8);
  for (std::optional<Program>& worker : workers) worker.reset();
  CHECK(run({}).status == 0);

  std::map<Exponent, std::string> found;
  for (const Json& result : results()) {
    REQUIRE(found.emplace(result.at("exponent").get<Exponent>(), result.at("res64").get<std::string>()).second);
  }
  CHECK(found == expected);
}

TEST_CASE_METHOD(Operator, "one command runs a worker for each name, and a signal saves them all") {
  write("worktodo.txt", "Test=3021377\nTest=2976221\nTest=11\n");
  Program program(folder.path(), {"--engine", "cpu", "-d", "0,0,0"});
  await_news("ll-3021377");
  await_news("ll-2976221");
  program.await("] M11 is composite");
  const bool killed = GENERATE(false, true);
  program.signal(killed ? SIGKILL : SIGUSR1);
  const Ending ending = program.finish();
  poll_until([&] { return status()["queue"]["running"] == 0; }, "the workers to end");
  if (killed) return;
  CHECK(ending.status == 0);
  CHECK(status()["queue"]["stopped"] == 2);
}

TEST_CASE_METHOD(Operator, "several cards serve AutoPrimeNet's workers in turn") {
  for (const int worker : {0, 1, 2}) write(fmt::format("worktodo-{}.txt", worker), "Test=11\n");
  CHECK(run({"--engine", "cpu", "-d", "0,0", "--worker", "1"}).status == 0);
  CHECK((results("results-0.txt").empty() && results("results-1.txt").size() == 1 &&
         results("results-2.txt").size() == 1));
  CHECK_THAT(run({"-d", "all"}).out, ContainsSubstring("The folder has 3 workers, and this command serves 1"));
  CHECK(results("results-0.txt").size() == 1);
  check_refused({"-d", "0,x"}, 2, "UUIDs or PCI addresses");
  check_refused({"-d", "GPU-1234"}, 1, "no usable GPU");
}

TEST_CASE_METHOD(Operator, "each of AutoPrimeNet's modes gets its results where it looks for them") {
  using Case = std::tuple<const char*, const char*, const char*>;
  const auto [keys, work, sent] = GENERATE(Case{"cudalucas = True", "worktodo.txt", "results.txt"},
                                           Case{"prpll = True\nNumWorkers = 1", "worktodo-0.txt", "results-0.txt"},
                                           Case{"prpll = False\nmfaktc = True", "worktodo.txt", "results.json.txt"},
                                           Case{"gpuowl = True\nresultsfile = r 1.txt", "worktodo.txt", "r 1.txt"});
  set_up_autoprimenet(keys);
  write("CUDALucas.ini", "WorkFile=worktodo.txt\nResultsFile=results.txt\n");
  write(work, "Test=11\n");
  CHECK_THAT(run({}).out, ContainsSubstring(fmt::format("mode sends {}. PrimeNet has not confirmed", sent)));
  CHECK(run({"23", "--submit"}).status == 0);
  CHECK(results(sent).size() == 2);

  write("CUDALucas.ini", "ResultsFile=mine.txt\n");
  write("worktodo.txt", "Test=11\n");
  CHECK_THAT(run({}).out, ContainsSubstring("does not send mine.txt"));
  CHECK(results("mine.txt").size() == 1);
}

TEST_CASE_METHOD(Operator, "a work file that is named, and a results file that is in use, stay the ones served") {
  write("worktodo.txt", "Test=11\n");
  write("results.json.txt", "");
  write("results.txt", "");
  CHECK(run({}).status == 0);
  set_up_autoprimenet("prpll = True\n");
  write("worktodo-0.txt", "Test=23\n");
  CHECK(run({"worktodo.txt"}).status == 0);
  CHECK((results().size() == 1 && read("worktodo-0.txt") == "Test=23\n"));
}

TEST_CASE_METHOD(Operator, "lines by hand do not starve AutoPrimeNet's workers, whose number may grow") {
  set_up_autoprimenet("prpll = True\n");
  write("worktodo.txt", "# mine\r\nTest=11\n");
  for (const char* file : {"worktodo-0.txt", "worktodo-1.txt"}) write(file, "Test=23\n");
  const Program program(folder.path(), {"--wait", "--engine", "cpu", "-d", "0,0"});
  poll_until([&] { return read("worktodo.txt") + read("worktodo-0.txt") == "# mine\r\n"; }, "two lines to go");
  set_up_autoprimenet("prpll = True\nNumWorkers = 2\n");
  poll_until([&] { return read("worktodo-1.txt").empty(); }, "the second worker's line to go");
  CHECK(results().size() + results("results-0.txt").size() + results("results-1.txt").size() == 3);
}

TEST_CASE_METHOD(Operator, "a worker that waits takes work as it comes, in a mode that is set up after its start") {
  Program program(folder.path(), {"--wait", "--dir", "gpu"});
  program.await("Waiting for work in gpu/worktodo.txt");
  set_up_autoprimenet("mfaktc = True\n[Worker #1]\ndirectory = other\n[Worker #2]\ndirectory = gpu\n");
  write("gpu/worktodo.txt", "Factor=100003,23,24\nbad\n");
  poll_until([&] { return read("gpu/worktodo.txt") == "bad\n"; }, "the line to go");
  program.signal(SIGTERM);
  CHECK(program.finish().status == 0);
  CHECK(results("gpu/results.json.txt").size() == 1);
}

TEST_CASE_METHOD(Operator, "AutoPrimeNet finds progress in its mode's form, and a peer's own checkpoint stays") {
  const std::string theirs(100, 'x');
  write("ecm_m_21701_c0.ckpt", theirs);
  const std::string mode = GENERATE("prpll", "gpuowl", "prmers");
  set_up_autoprimenet(mode + " = True\n");
  write(mode == "prpll" ? "worktodo-0.txt" : "worktodo.txt", "Test=21701\n");
  begin({"--engine", "cpu", "-polite", "1"}, "ll-21701");
  const auto iteration = status()["jobs"][0]["iteration"].get<std::uint32_t>();
  if (mode == "prpll") {
    CHECK_THAT(read(fmt::format("progress-21701/21701-{}.ll", iteration)),
               StartsWith(fmt::format("OWL LL 13 N=1*2^21701-1 k={} time=", iteration)));
  } else if (mode == "gpuowl") {
    CHECK_THAT(read("gpuowl.log"), ContainsSubstring("lehmer 21701 LL ") && ContainsSubstring(" us/it\n"));
  } else {
    const std::array<std::uint32_t, 3> header{1, 21701, iteration};
    CHECK(read("m_21701.ckpt").starts_with({reinterpret_cast<const char*>(header.data()), sizeof header}));
  }
  CHECK(run({"--engine", "cpu"}).status == 0);
  for (const char* name : {"progress-21701", "m_21701.ckpt", "ll-21701.status"}) CHECK(!fs::exists(folder / name));
  CHECK(read("ecm_m_21701_c0.ckpt") == theirs);
}

TEST_CASE_METHOD(Operator, "status tells of every job, and changes nothing") {
  CHECK(run({"status"}).out == "There is no work here.\n");
  check_refused({"status", "none.txt"}, 2, "there is no work file");
  check_refused({"status", "--dir", "nowhere"}, 2, "no folder");
  CHECK(folder.files().empty());

  write("worktodo.txt", "Test=3021377\nPRP=1,2,3021377,-1,50,1\nTest=15\nFactor=3021377,60,61\n");
  write("worktodo-3.txt", "Cert=1,2,3021377,-1,100\n");
  Program worker(folder.path(), {"--engine", "cpu"});
  await_news("ll-3021377");
  const Json now = status();
  const Json& jobs = now.at("jobs");
  std::string listing;
  for (const Json& job : jobs) listing += job["job"].get<std::string>() + ' ' + job["state"].get<std::string>() + ',';
  CHECK(listing ==
        "ll-3021377 running,pm1-3021377 queued,prp-3021377 queued,'Test=15' skipped,tf-3021377-60-61 queued,"
        "cert-3021377-100 queued,");
  CHECK((jobs[0]["iteration"] > 0 && jobs[0]["engine"] == "cpu" && jobs[0]["errors"] == 0));
  const auto eta = [&](std::size_t place) { return jobs[place]["eta-seconds"].get<double>(); };
  const double test = jobs[0]["speed"].get<double>() * 3.021377;
  CHECK(std::abs(eta(0) / test - 1) < 0.01);
  CHECK((eta(1) > eta(0) && std::abs((eta(2) - eta(1)) / test - 1) < 0.01));
  CHECK((now["queue"]["seconds-to-finish"] == eta(2) && now["queue"]["without-estimate"] == 1));
  CHECK_THAT(run({"status"}).out, ContainsSubstring("us/iter") && ContainsSubstring("Time to finish: at least") &&
                                      ContainsSubstring("worktodo.txt:3: 'Test=15' is skipped"));
  CHECK(status({"--worker", "3"})["jobs"].size() == 1);

  worker.signal(SIGTERM);
  const Ending ending = worker.finish();
  const Json stopped = status()["jobs"][0];
  CHECK(stopped["state"] == "stopped");
  CHECK_THAT(ending.out, ContainsSubstring("Stopped at iteration " + stopped["iteration"].dump()));
  write("ll-3021377.status", "{\"number\":");
  const Names before = folder.files();
  CHECK(status()["jobs"][0]["percent"].is_null());
  CHECK(folder.files() == before);
}

TEST_CASE_METHOD(Operator, "results that cannot be written wait, while the queue goes on") {
  // A regular file that any user can open, and that rejects text.
  fs::create_symlink("/proc/self/oom_score_adj", folder / "results.txt");
  write("worktodo.txt", "Test=11\nTest=23\n");
  const Ending ending = run({"--engine", "cpu", "-d", GENERATE("0", "0,0")});
  CHECK(ending.status == 1);
  CHECK_THAT(ending.out, ContainsSubstring("M23 is composite") && ContainsSubstring("waits in its checkpoint"));
  CHECK_THAT(ending.err, ContainsSubstring("Invalid argument"));
  fs::remove(folder / "results.txt");
  CHECK(run({}).status == 0);
  CHECK(results().size() == 2);
}

TEST_CASE_METHOD(Operator,
                 "a proof reaches a folder on another disk, and one that has no folder holds no result back") {
  const bool blocked = GENERATE(false, true);
  const fs::path elsewhere = "/dev/shm" / folder.path().filename();
  std::error_code no_second_disk;
  if (blocked) write("proof-local", "");
  if (!blocked && fs::create_directory(elsewhere, no_second_disk))
    fs::create_symlink(elsewhere, folder / "proof-local");
  const Ending ending = run({"prp", "4423", "--proof-power", "2"});
  CHECK((ending.status == 0 && read_local_results().size() == 1));
  CHECK(ending.out.contains("The proof is left as") == blocked);
  CHECK(run({"verify", blocked ? "4423-2.proof" : "proof-local/4423-2.proof"}).status == 0);
  fs::remove_all(elsewhere, no_second_disk);
}

TEST_CASE_METHOD(Operator, "a certification that lacks its start value is done once that has come") {
  write("worktodo.txt", "Cert=1,2,4423,-1,1000\n");
  Program program(folder.path(), {"--wait"});
  program.await("Waiting for work");
  write("download", std::string(553, '\x05'));
  fs::rename(folder / "download", folder / "M4423.cert");
  poll_until([&] { return read("worktodo.txt").empty(); }, "the line to go");
  CHECK(results().size() == 1);
}

TEST_CASE_METHOD(Operator, "a line of several jobs is amended after each, and keeps its place") {
  write("worktodo.txt", "prp = N/A,1,2,1277,-1, 20, 2 # mine\r\nTest=3021377\r\n");
  Program program(folder.path(), {"--engine", "cpu"});
  poll_until([&] { return read("worktodo.txt") == "Test=3021377\r\n"; }, "the first line to go");
  const std::vector<Json> all = results();
  CHECK((all.size() == 2 && all[0]["worktype"] == "P-1" && all[1]["worktype"] == "PRP-3"));
}

}  // namespace
}  // namespace lehmer::test
