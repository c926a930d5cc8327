// The forms of work lines that Prime95, gpuOwL and AutoPrimeNet write, run by the real program.
#include <fmt/core.h>
#include <gmpxx.h>

#include <string>
#include <vector>

#include "cli/user.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/fermat_factors.hpp"

namespace lehmer::test {
namespace {

using Strings = std::vector<std::string>;

struct WorkFormsFixture : User {
  /// Runs the lines, which must all be removed, and returns every result so far.
  [[nodiscard]] std::vector<Json> run_lines(const std::string& lines) const {
    write("worktodo.txt", lines);
    const Ending ending = run({});
    CAPTURE(ending.out, ending.err);
    REQUIRE(ending.status == 0);
    CHECK(read("worktodo.txt").empty());
    return results();
  }
};

TEST_CASE_METHOD(WorkFormsFixture, "a Factor= line's known factors are not reported and do not stop the search") {
  write("CUDALucas.ini", "StopAfterFactor=2\n");
  const Json none = run_lines("Factor=N/A,10007,10,20,\"240169\"\n").at(0);
  CHECK((none.at("status") == "NF" && none.at("rangecomplete") == true && !none.contains("factors")));
  write("CUDALucas.ini", "");
  const Json found = run_lines("Factor=N/A,10007,10,36,\"240169\"\n").at(1);
  CHECK(found.at("factors") == Strings{"60282169", "136255313"});
  CHECK(found.at("known-factors") == Strings{"240169"});
  write("worktodo.txt", "Factor=10007,10,36,\"240167\"\n");
  CHECK_THAT(run({}).out, ContainsSubstring("240167 is not a factor of M10007"));
}

TEST_CASE_METHOD(WorkFormsFixture, "mfaktc.ini without Stages gives a result for each bit level") {
  const bool has_key = GENERATE(false, true);
  write("mfaktc.ini", has_key ? "Stages=0\n" : "GridSize=3\n");
  write("worktodo.txt", "Factor=3021377,64,66\n");
  CHECK_THAT(run({"status"}).out, ContainsSubstring(has_key ? "tf-3021377-64-66" : "tf-3021377-64-65"));
}

TEST_CASE_METHOD(WorkFormsFixture, "a cofactor's residue types 1 to 4 are powers modulo the cofactor") {
  struct Case {
    Exponent p;
    int factor;
    const char* status;
  };
  std::string lines;
  std::vector<Json> expected;
  // The cofactors 89 and 616318177 are primes, of which 3 is a non-residue and a residue.
  for (const auto& [p, factor, status] : {Case{11, 23, "P"}, Case{37, 223, "P"}, Case{1103, 2207, "C"}}) {
    for (int type = 1; type <= 4; ++type) {
      lines += fmt::format("PRPDC=N/A,1,2,{},-1,99,0,3,{},\"{}\"\n", p, type, factor);
      const int reported_type = 2 - type % 2;
      const mpz_class cofactor = mersenne(p) / factor;
      const mpz_class exponent = (cofactor - 1) / reported_type;
      mpz_class residue = 3;
      mpz_powm(residue.get_mpz_t(), residue.get_mpz_t(), exponent.get_mpz_t(), cofactor.get_mpz_t());
      expected.push_back({status, reported_type, res64_text(res64(residue)), false});
    }
  }
  std::vector<Json> actual;
  for (const Json& result : run_lines(lines)) {
    actual.push_back({result.at("status"), result.at("residue-type"), result.at("res64"), result.contains("proof")});
  }
  CHECK(actual == expected);
}

TEST_CASE_METHOD(WorkFormsFixture, "residue type 5 without known factors is reported as type 1") {
  const Json result = run_lines("PRP=1,2,1277,-1,99,0,3,5\n").at(0);
  CHECK((result.at("residue-type") == 1 && result.at("res64") == "076D5C08E15214ED"));
}

TEST_CASE_METHOD(WorkFormsFixture, "P-1 with a given bound takes a composite exponent") {
  const Json result = run_for_json({"pm1", GENERATE("2151", "1200", "4"), "--b1", "256", "--b2", "4073"});
  mpz_class product = 1;
  for (const Json& factor : result.at("factors")) product *= mpz_class(factor.get<std::string>());
  const auto p = result.at("exponent").get<Exponent>();
  CHECK(mersenne(p) % product == 0);
  CHECK(product % (p == 2151 ? 7 * 73 * 479 * 1913 : 5) == 0);
}

TEST_CASE_METHOD(WorkFormsFixture, "a P-1 before a test is skipped if it saves no time") {
  const std::vector<Json> tests = run_lines("Test=1279,99,0\nPRP=1,2,1279,-1,99,1\n");
  CHECK((tests.size() == 2 && tests.at(0).at("worktype") == "LL" && tests.at(1).at("worktype") == "PRP-3"));

  write("worktodo.txt", "Test=216091,99,0 # note\n");
  CHECK_THAT(run_and_stop({}, "Lucas-Lehmer").out, ContainsSubstring("P-1 of M216091 is skipped"));
  CHECK(read("worktodo.txt") == "Test=216091,99,1 # note\n");
  CHECK(results().size() == 2);
}

TEST_CASE_METHOD(WorkFormsFixture, "a Pfactor= line that saves no time runs with the default bounds") {
  const Json result =
      run_lines(GENERATE("PFactor=263\n", "Pfactor=N/A,1,2,263,-1,99,0\n", "Pfactor=1,2,263,-1,99,1\n")).at(0);
  CHECK((result.at("factors").at(0) == "23671" && result.at("b1") == 50000));
}

TEST_CASE_METHOD(WorkFormsFixture, "ECM on 2^n+1 is reported by k, b, n and c, without the published Fermat factors") {
  const std::vector<Json> found =
      run_lines("ECM2=N/A,1,2,4096,1,50,1,1\nECM2=1,2,32,1,1000,0,20\nECM2=1,2,32768,1,20,20,1\n");
  REQUIRE(found.size() == 3);
  for (const Json& result : found) {
    CAPTURE(result.dump());
    CHECK((result.at("k") == 1 && result.at("b") == 2 && result.at("c") == 1 && result.contains("format")));
    if (result.at("n") == 32) {
      CHECK(result.at("factors").at(0) == "641");
    } else {
      CHECK((result.at("status") == "NF" && result.at("known-factors").size() == (result.at("n") == 4096 ? 6U : 3U)));
    }
  }
  for (const auto& [index, decimal] : kFermatFactors) {
    const mpz_class factor(decimal);
    mpz_class power = 2;
    mpz_powm_ui(power.get_mpz_t(), power.get_mpz_t(), 1UL << index, factor.get_mpz_t());
    CHECK(power == factor - 1);
  }
  CHECK(add_fermat_factors(4096, {114689}).size() == 6);
}

}  // namespace
}  // namespace lehmer::test
