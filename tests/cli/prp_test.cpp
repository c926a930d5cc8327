// PRP tests, proofs and certifications, as a user runs them.
#include <filesystem>

#include "cli/user.hpp"

namespace lehmer {
namespace {

using test::ContainsSubstring;
using test::Json;
using test::User;

/// The start of a certification for M4423.
std::string cert_start() {
  std::string start(553, '\x05');
  return start;
}

TEST_CASE_METHOD(User, "PRP residues are those of other programs") {
  // From the tests of PrMers and Mlucas.
  CHECK(run_for_json({"prp", "11213", "--iterations", "2000"}).at("res64") == "F01283650C4A1491");
  const Json faulty = run_for_json({"prp", "11213", "--iterations", "3000", "--inject-fault", "2995"});
  CHECK((faulty.at("res64") == "7E79193B757010B7" && faulty.at("error-code") == "00100000"));
  CHECK(files().empty());
}

TEST_CASE_METHOD(User, "a fault that is injected into a proof is repaired") {
  // The building, the folds and the squarings of the verification.
  for (const std::string iteration : {"1280", "1285", "1400"}) {
    const Json result = run_for_json({"prp", "1277", "--proof-power", "3", "--inject-fault", iteration});
    CHECK(result.at("proof").at("md5") == "f552f388aa55d749a9c91dd0102545f0");
    CHECK(result.at("errors") == Json{{"checksum", 1}, {"gerbicz", 0}});
  }
  CHECK_THAT(run({"prp", "1277", "--inject-fault", "9000"}).out, ContainsSubstring("No fault was injected"));
  CHECK(files().empty());
}

TEST_CASE_METHOD(User, "every small Mersenne prime is a probable prime, and its last state is kept") {
  std::string queue;
  for (const int p : {2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279, 2203, 2281, 3217, 4253, 4423}) {
    queue += "PRP=1,2," + std::to_string(p) + ",-1,75,0\r\n";
  }
  write("worktodo.txt", queue);
  CHECK_THAT(run({}).out, ContainsSubstring("M4423 is a probable prime!"));
  REQUIRE(results().size() == 20);
  for (const Json& result : results()) CHECK(result.at("status") == "P");
  CHECK(std::filesystem::exists(folder / "primes/4423/prp-4423.ckpt"));
}

TEST_CASE_METHOD(User, "a test leaves its result and a verified proof, and nothing else") {
  write("worktodo.txt", "PRPDC=0123456789ABCDEF0123456789ABCDEF,1,2,1277,-1,99,0,3,1\n");
  write("CUDALucas.ini", "ProofPower=5\n");
  const Json result = run_for_json({});
  CHECK(result.at("worktype") == "PRP-3");
  CHECK(result.at("res64") == "076D5C08E15214ED");
  CHECK(result.at("errors") == Json{{"gerbicz", 0}});
  CHECK(result.at("proof") ==
        Json{{"version", 2}, {"power", 5}, {"hashsize", 64}, {"md5", "7e9709b6758806fe4b778b14d359e37f"}});
  CHECK(files() == test::Names{"CUDALucas.ini", "proof/1277-5.proof", "results.txt", "worktodo.txt"});

  const Json verdict = run_for_json({"verify", "proof/1277-5.proof"});
  CHECK((verdict.at("exponent") == 1277 && verdict.at("power") == 5 && verdict.at("valid") == true));
  CHECK(verdict.at("res64") == result.at("res64"));
}

TEST_CASE_METHOD(User, "a cofactor is judged with its known factors") {
  // From the tests of PrMers.
  const std::string four = "5399,307687,1187561,7570504839257";
  const Json composite = run_for_json({"prp", "2699", "--known-factors", four});
  const Json prime = run_for_json({"prp", "2699", "--known-factors", four + ",1987104667810711"});
  CHECK((composite.at("status") == "C" && prime.at("status") == "P"));
  CHECK((prime.at("residue-type") == 5 && prime.at("known-factors").size() == 5));
  CHECK(prime.at("res64") == run_for_json({"prp", "2699", "--proof-power", "0"}).at("res64"));
  int proofs = 0;
  for (const std::string& name : files()) {
    if (!name.starts_with("proof-local/2699-2-")) continue;
    ++proofs;
    CHECK_THAT(read(name), ContainsSubstring("\nNUMBER=M2699/5399/307687/"));
    CHECK(run({"verify", name}).status == 0);
  }
  CHECK(proofs == 2);
}

TEST_CASE_METHOD(User, "a PRP test that cannot be done as asked is refused before it starts") {
  check_refused({"prp", "2699", "--known-factors", "5399,307689"}, 2, "307689 is not a factor of M2699");
  check_refused({"prp", "2699", "--known-factors", "5399,5399"}, 2, "twice");
  check_refused({"prp", "11", "--known-factors", "23,89"}, 2, "leave nothing");
  check_refused({"prp", "15"}, 2, "not prime");
  check_refused({"prp", "127", "--proof-power", "14"}, 2, "--proof-power");
}

TEST_CASE_METHOD(User, "a bad proof is rejected with the reason") {
  REQUIRE(run({"prp", "1277", "--proof-power", "3"}).status == 0);
  const std::string good = read("proof-local/1277-3.proof");
  const auto refuses = [&](const std::string& bytes, const std::string& reason) {
    write("bad.proof", bytes);
    check_refused({"verify", "bad.proof"}, 2, reason);
  };
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(good).replace(good.find(part), part.size(), other);
  };
  refuses("", "does not begin");
  refuses(good.substr(0, good.size() - 1), "truncated");
  refuses(good + "\n", "too long");
  refuses(with("\n", "\r\n"), "line ends");
  refuses(with("VERSION=2", "VERSION=1"), "VERSION");
  refuses(with("M1277", "M2147483647"), "truncated");
  refuses(with("M1277", "F10"), "not about a Mersenne number");
  check_refused({"verify", "none.proof"}, 2, "cannot read");
  write("bad.proof", good);
  std::filesystem::resize_file(folder / "bad.proof", 1ULL << 40);
  check_refused({"verify", "bad.proof"}, 2, "too long");

  const std::string most = good.substr(0, good.size() - 160);
  for (const auto& [last, reason] : {std::pair('\0', "is 0"), {'\xff', "not reduced"}, {'\x01', "do not fit"}}) {
    write("bad.proof", most + std::string(160, last));
    const test::Ending ending = run({"verify", "bad.proof", "--json"});
    CHECK((ending.status == 1 && Json::parse(ending.out).at("valid") == false));
    CHECK_THAT(ending.err, ContainsSubstring(reason));
  }
}

TEST_CASE_METHOD(User, "a certification goes first, and its start value goes when it is done") {
  write("worktodo.txt", "Test=127\nCert=0123456789ABCDEF0123456789ABCDEF,1,2,4423,-1,1000\n");
  write("M4423.cert", cert_start());
  REQUIRE(run({}).status == 0);
  REQUIRE(results().size() == 2);
  const Json cert = results().front();
  // By Python's integers and hashlib.
  CHECK(cert.at("sha3-hash") == "9A074B20332711CC495EADB4955D6218A3461CB9737EBB91365F6EE4E2EE020A");
  CHECK((cert.at("worktype") == "Cert" && cert.at("squarings") == 1000 && !cert.contains("status")));
  CHECK_FALSE(files().contains("M4423.cert"));
}

TEST_CASE_METHOD(User, "a certification that arrives takes the card from a running test") {
  write("worktodo.txt", "PRP=1,2,756839,-1\n");
  test::Program program(folder.path(), {"--engine", "cpu"});
  program.await("The proof will have power");
  write("M4423.cert", cert_start());
  write("worktodo.add", "Cert=1,2,4423,-1,1000\n");
  program.await("resumed at iteration");
  CHECK(results().at(0).at("worktype") == "Cert");
}

TEST_CASE_METHOD(User, "a certification with a bad start value is skipped with the reason, and stays") {
  const auto [bytes, reason] =
      GENERATE(std::pair(cert_start().substr(1), "truncated"), std::pair(cert_start() + "x", "too long"),
               std::pair(std::string(553, '\0'), "is 0"), std::pair(std::string(553, '\xff'), "not reduced"));
  write("worktodo.txt", "Cert=1,2,4423,-1,1000\n");
  write("M4423.cert", bytes);
  const test::Ending ending = run({});
  CHECK(ending.status == 2);
  CHECK_THAT(ending.out, ContainsSubstring(reason));
  CHECK((results().empty() && files().contains("M4423.cert") && !read("worktodo.txt").empty()));
}

}  // namespace
}  // namespace lehmer
