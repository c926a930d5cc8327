// The work file end to end: beside other programs and workers.
#include <fstream>
#include <list>
#include <set>
#include <sstream>

#include "cli/user.hpp"
#include "engine/engine.hpp"
#include "work/file_lock.hpp"

namespace lehmer::test {
namespace {

namespace fs = std::filesystem;
using Exponents = std::multiset<Exponent>;

#define AID "0123456789ABCDEF0123456789ABCDEF"

std::vector<Exponent> small_primes(std::size_t count) {
  std::vector<Exponent> primes;
  for (mpz_class p = 130; primes.size() < count; primes.push_back(p.get_ui()))
    mpz_nextprime(p.get_mpz_t(), p.get_mpz_t());
  return primes;
}

struct Worker : User {
  [[nodiscard]] Exponents done(const std::string& name = "results.txt") const {
    Exponents exponents;
    for (const Json& result : results(name)) exponents.insert(result["exponent"].get<Exponent>());
    return exponents;
  }

  /// As an editor saves.
  void replace(const std::string& name, const std::string& text) const {
    write("edit", text);
    fs::rename(folder / "edit", folder / name);
  }
};

TEST_CASE_METHOD(Worker, "a queue is worked off, and all that is not done stays as it is") {
  const std::string kept = "# mine\r\n\r\nPRP=3,2,127,-1\r\nTest=15\r\nTest=12x\r\n[Worker #1]\r\n";
  write("worktodo.txt", "Test=11\r\n" + kept + "DoubleCheck=" AID ",23,60,1,4096K\r\nTest=11");
  write("worktodo.add", "Test=29\n");
  const Ending ending = run({});
  CHECK(ending.status == 0);
  CHECK(read("worktodo.txt") == kept);
  CHECK(files() == Names{"worktodo.txt", "results.txt"});
  CHECK(done() == Exponents{11, 11, 23, 29});
  for (const Json& result : results()) {
    CHECK(result["format"] == "prpll");
    CHECK(result["program"]["name"] == "lehmer");
    CHECK(result.value("aid", "") == (result["exponent"] == 23 ? AID : ""));
  }
  CHECK_THAT(ending.out, ContainsSubstring("worktodo.txt line 4: 'PRP=3,2,127,-1' is skipped") &&
                             ContainsSubstring("'Test=15' is skipped: the exponent 15 is not prime"));
  CHECK(ending.out.find("Test=12x") == ending.out.rfind("Test=12x"));
  CHECK(run({}).status == 2);
  write("worktodo.txt", "# nothing\n");
  CHECK(run({}).status == 0);
  check_refused({"-d", "9"}, 2, "no device 9");
}

TEST_CASE_METHOD(Worker, "a line that a power cut has filled with zeros blocks no other") {
  const std::string torn = "Test=13" + std::string(20, '\0') + "\n";
  write("worktodo.txt", "Test=11\n" + torn + "Test=23\n");
  CHECK_THAT(run({}).out, ContainsSubstring("line 2: 'Test=13???"));
  CHECK(done() == Exponents{11, 23});
  CHECK((read("worktodo.txt") == torn));
}

TEST_CASE_METHOD(Worker, "a worker of AutoPrimeNet serves its own files") {
  write("worktodo-0.txt", "Test=11\n");
  write("worktodo-1.txt", "Test=23\n");
  CHECK(run({"--worker", "1"}).status == 0);
  CHECK(done("results-1.txt") == Exponents{23});
  CHECK(read("worktodo-0.txt") + read("worktodo-1.txt") == "Test=11\n");
}

TEST_CASE_METHOD(Worker, "a queue of 100,000 lines is served from its head") {
  std::string rest;
  for (int line = 0; line < 100'000; ++line) rest += "Test=" AID "," + std::to_string(3021377 + 2 * line) + ",74,1\n";
  write("worktodo.txt", "Test=11\nTest=23\n" + rest);
  Program program(folder.path(), {"--engine", "cpu"});
  program.await("test of M3021377");
  poll_until([&] { return fs::file_size(folder / "worktodo.txt") == rest.size(); }, "two lines to go");
  program.signal(SIGTERM);
  CHECK(program.finish().status == 0);
  CHECK(done() == Exponents{11, 23});
  CHECK((read("worktodo.txt") == rest));
}

TEST_CASE_METHOD(Worker, "under another's lock the work goes on, and its results follow") {
  write("worktodo.txt", "Test=11\nTest=23\n");
  write("worktodo.txt.lck", "");
  Program program(folder.path(), {});
  program.await("M23 is composite");
  program.await("worktodo.txt.lck is held by another program");
  CHECK(done().empty());

  SECTION("once the lock goes") {
    write("worktodo.txt", "Test=N/A,11,60,1\nTest=N/A,23,60,1\nTest=29\n");
    fs::remove(folder / "worktodo.txt.lck");
    CHECK(program.finish().status == 0);
    CHECK(done() == Exponents{11, 23, 29});
  }
  SECTION("or when another worker finds them, in the files where they were due") {
    program.signal(SIGTERM);
    const Ending ending = program.finish();
    CHECK(ending.status == 0);
    CHECK_THAT(ending.out, ContainsSubstring("result still to come"));
    fs::remove(folder / "worktodo.txt.lck");
    write("worktodo-1.txt", "");
    CHECK(run({"--worker", "1"}).status == 0);
    CHECK(done() == Exponents{11, 23});
  }
  CHECK(read("worktodo.txt").empty());
}

TEST_CASE_METHOD(Worker, "three workers and a program that appends lose no line, and do none twice") {
  const std::vector<Exponent> primes = small_primes(150);
  write("worktodo.txt", "");
  std::list<Program> workers;
  for (const Exponent p : primes) {
    poll_until(
        [&] {
          return std::unique_ptr<FILE, int (*)(FILE*)>(fopen(lock_of(folder / "worktodo.txt").c_str(), "wx"), fclose) !=
                 nullptr;
        },
        "the lock");
    std::ofstream(folder / "worktodo.txt", std::ios::app) << "Test=" << p << '\n';
    fs::remove(folder / "worktodo.txt.lck");
    if (p > 400 && workers.size() < 3) {
      workers.emplace_back(folder.path(), Words{}).await("Lucas-Lehmer test");
    }
  }
  for (Program& worker : workers) CHECK(worker.finish().status == 0);
  CHECK(run({}).status == 0);
  CHECK(done() == Exponents(primes.begin(), primes.end()));
  CHECK(read("worktodo.txt").empty());
}

TEST_CASE_METHOD(Worker, "a second worker takes the next job, and a job whose line vanishes gives way") {
  write("worktodo.txt", "Test=3021377\nTest=11\n");
  Program first(folder.path(), {"--engine", "cpu"});
  first.await("test of M3021377");
  CHECK_THAT(run({}).out, ContainsSubstring("M11 is composite") && ContainsSubstring("Other processes have the rest"));
  replace("worktodo.txt", "Test=23\n");
  CHECK(first.finish().status == 0);
  CHECK(done() == Exponents{11, 23});
  CHECK(files().contains("ll-3021377.ckpt"));
}

TEST_CASE_METHOD(Worker, "a line that is registered while it runs gives its result the id") {
  write("worktodo.txt", "Test=44497\n");
  Program program(folder.path(), {});
  program.await("test of M44497");
  replace("worktodo.txt", "Test=" AID ",44497,60,1\n");
  CHECK(program.finish().status == 0);
  CHECK(results().at(0)["aid"] == AID);
  CHECK(read("worktodo.txt").empty());
}

TEST_CASE_METHOD(Worker, "a stopped worker that wakes after its job was taken drops it") {
  write("worktodo.txt", "Test=44497\n");
  Program sleeper(folder.path(), {});
  sleeper.await("test of M44497");
  std::istringstream lease(read("ll-44497.lease"));
  std::string word;
  pid_t worker = 0;
  lease >> word >> word >> word >> word >> word >> worker;
  REQUIRE((worker > 0 && kill(worker, SIGSTOP) == 0));
  fs::last_write_time(folder / "ll-44497.lease", fs::file_time_type::clock::now() - std::chrono::minutes(11));
  CHECK(run({}).status == 0);
  const Names after_taker = files();

  kill(worker, SIGCONT);
  const Ending ending = sleeper.finish();
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring("Dropping M44497"));
  CHECK(done() == Exponents{44497});
  CHECK(files() == after_taker);
}

TEST_CASE_METHOD(Worker, "a lease whose owner cannot be seen is waited for") {
  write("worktodo.txt", "Test=11\n");
  write("ll-11.lease", "lehmer far-away boot 1 1 1 1 token\n");
  Program program(folder.path(), GENERATE(Words{}, Words{"11", "--submit"}));
  program.await("Waiting for a sign of life from process 1 on far-away");
  fs::last_write_time(folder / "ll-11.lease", fs::file_time_type::clock::now() - std::chrono::minutes(11));
  CHECK(program.finish().status == 0);
  CHECK(done() == Exponents{11});
}

}  // namespace
}  // namespace lehmer::test
