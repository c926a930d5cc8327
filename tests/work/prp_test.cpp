// The PRP test, its proof and their verification, through the runner, on a card that misbehaves and a disk that fills.
#include "math/prp_test.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/flaky_engine.hpp"
#include "math/gerbicz.hpp"
#include "math/proof_check.hpp"
#include "math/proof_layout.hpp"
#include "storage/blob_folder.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/file_faults.hpp"
#include "work/job_bench.hpp"
#include "work/mangle.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

mpz_class power_of(const mpz_class& base, const mpz_class& exponent, Exponent p) {
  mpz_class power;
  mpz_powm(power.get_mpz_t(), base.get_mpz_t(), exponent.get_mpz_t(), mersenne(p).get_mpz_t());
  return power;
}

mpz_class squared(const mpz_class& x, std::uint64_t times, Exponent p) { return power_of(x, mpz_class(1) << times, p); }

/// One link of a proof by the definition, with no stored residue and no engine.
std::string link_by_definition(mpz_class a, std::uint64_t span, int power, Exponent p) {
  std::string body = to_bytes(squared(a, span, p), p);
  std::string digest = chained_hash({}, body);
  for (int level = 0; level < power; ++level) {
    span = (span + 1) / 2;
    const mpz_class middle = squared(a, span, p);
    body += to_bytes(middle, p);
    digest = chained_hash(digest, to_bytes(middle, p));
    a = power_of(a, challenge(digest), p) * middle % mersenne(p);
  }
  return body;
}

std::string proof_by_definition(Exponent p, int power) {
  return proof_header_text(p, power, {}) + link_by_definition(3, p, power, p);
}

struct PrpBench : test::JobBench {
  explicit PrpBench(Exponent p, int power = 0) : JobBench("prp"), order{p} { options.proof_power = power; }

  Stage run() {
    options.blobs = policy.inject_fault ? nullptr : &blobs;
    options.tell = [this](const std::string& text) { note(text); };
    PrpTest job(order, options, engines);
    return complete(job);
  }

  /// Stops at the first step that ends in that phase, at or past that iteration of it.
  void run_until(const std::string& phase, std::uint64_t iteration) {
    const Seconds usual = std::exchange(policy.step_time, Seconds(phase.empty() ? 1e-4 : 0));
    stop_at = {phase, iteration};
    REQUIRE(run() == Stage::kStopped);
    stop_at.reset();
    policy.step_time = usual;
  }

  void step(const Progress& progress) override {
    if (stop_at && progress.phase.name == stop_at->first && progress.iteration >= stop_at->second) stop = true;
  }

  [[nodiscard]] std::uint64_t gerbicz_errors() const {
    return std::get<std::uint64_t>(field<Result::Object>("errors").at("gerbicz"));
  }

  /// Runs to the end, which must be the right residue and the right proof of that power.
  void finish_with_power(int power) {
    REQUIRE(run() == Stage::kDone);
    CAPTURE(notes);
    CHECK(field("res64") == res64_text(res64(power_of(3, mersenne(order.p) - 1, order.p))));
    REQUIRE(result.proof == (power == 0 ? "" : fmt::format("{}-{}.proof", order.p, power)));
    if (power > 0) CHECK((blobs.get_document(result.proof) == proof_by_definition(order.p, power)));
  }

  [[nodiscard]] fs::path blob(const std::string& name) const {
    return folder.path() / BlobFolder::name_for("prp") / name;
  }

  PrpOrder order;
  PrpOptions options;
  BlobFolder blobs{folder.path(), "prp"};
  test::FlakyEngines engines{order.p};
  std::optional<std::pair<std::string, std::uint64_t>> stop_at;
};

bool verifies(const std::string& bytes, std::optional<std::uint64_t> fault = {}) {
  const auto proof = std::make_shared<Proof>(bytes);
  test::FlakyEngines engines(proof->header().p);
  test::Recorder recorder;
  recorder.policy.inject_fault = fault;
  Verification job(proof, engines);
  const RunOutcome outcome = run_unsaved(job, std::nullopt, recorder.context());
  CHECK(outcome.good.faults.size() == (fault ? 1U : 0U));
  return job.has_passed(outcome.good.state);
}

TEST_CASE("each residue type is the power of 3 that PrimeNet means") {
  const Exponent p = GENERATE(3, 5, 11, 127, 523, 607, 2207);
  const mpz_class n = mersenne(p);
  const std::vector<mpz_class> exponents{n - 1, (n - 1) / 2, n + 1, (n + 1) / 2, n - 1};
  for (int type = 1; type <= 5; ++type) {
    CAPTURE(p, type);
    PrpBench bench(p);
    bench.order.type = static_cast<ResidueType>(type);
    REQUIRE(bench.run() == Stage::kDone);
    const mpz_class residue = power_of(3, exponents[type - 1], p);
    CHECK(bench.field("res2048").size() == 512);
    CHECK(mpz_class(bench.field("res2048"), 16) == (residue & mersenne(2048)));
    CHECK(bench.field("res64") == res64_text(res64(residue)));
    CHECK(bench.field("status") == (mpz_probab_prime_p(n.get_mpz_t(), 1) > 0 ? "P" : "C"));
  }
}

TEST_CASE("100 of 100 faults are caught and repaired, in the last block too") {
  constexpr Exponent kP = 1277;
  std::mt19937 random(test::seed());
  for (std::uint64_t round = 0; round < 100; ++round) {
    PrpBench bench(kP);
    bench.policy.inject_fault = round < 20 ? kP - round : random() % kP;
    if (round == 20) bench.policy.inject_fault = 0;
    if (round % 2 == 0) bench.policy.report_every = {1 + random() % 400};
    CAPTURE(*bench.policy.inject_fault);
    bench.finish_with_power(0);
    CHECK(bench.field("error-code") != "00000000");
  }
}

TEST_CASE("no single bad read, load or product changes the result or costs the proof") {
  constexpr Exponent kP = 139;
  const int kind = GENERATE(0, 1, 2);
  const bool zeroes = GENERATE(false, true);
  for (int victim = 1;; victim += kind == 2 ? 1 + victim / 4 : 1) {
    PrpBench bench(kP, 2);
    bench.order.type = ResidueType::kStrong;
    int calls = 0;
    const auto spoil = [&](mpz_class& value) {
      if (++calls == victim) value = zeroes ? mpz_class(0) : mpz_class(value ^ 64);
    };
    if (kind == 0) bench.engines.on_read = [&](mpz_class& value, Health&) { spoil(value); };
    if (kind == 1) bench.engines.on_load = spoil;
    bench.engines.after_product = [&](const test::Moment& now) {
      mpz_class value = now.engine.read(now.x).get();
      if (kind == 2) spoil(value);
      now.engine.load(now.x, value);
    };
    REQUIRE(bench.run() == Stage::kDone);
    CAPTURE(kind, zeroes, victim, bench.notes);
    CHECK(bench.field("res64") == res64_text(res64(power_of(3, (mersenne(kP) - 1) / 2, kP))));
    REQUIRE_FALSE(bench.result.proof.empty());
    CHECK(verifies(bench.blobs.get_document(bench.result.proof).value_or("")));
    if (calls < victim) break;
  }
}

TEST_CASE("a residue that changes in the host's memory fails its seal") {
  Snapshot state;
  seal(state.values, kSquared, mpz_class(12345) << 100);
  CHECK_NOTHROW(check_sealed(state, kSquared, 127));
  mpz_combit(state.values.at(kSquared).get_mpz_t(), 77);
  CHECK_THROWS_AS(check_sealed(state, kSquared, 127), Fault);
}

TEST_CASE("proofs are those of the definition, at every power that an exponent allows") {
  const Exponent p = GENERATE(3, 5, 7, 13, 61, 257, 1277);
  for (int power = 1; power <= largest_proof_power(p); ++power) {
    CAPTURE(p, power);
    const std::vector<std::uint64_t> points = proof_points(p, power);
    CHECK((std::ranges::adjacent_find(points) == points.end() && points.back() < p));
    PrpBench(p, power).finish_with_power(power);
  }
  PrpBench(p, kLargestProofPower).finish_with_power(largest_proof_power(p));
}

TEST_CASE("a proof has the values that other programs give") {
  CHECK(md5(proof_by_definition(1277, 3)).get_str(16) == "f552f388aa55d749a9c91dd0102545f0");
  // From the tests of PrMers.
  PrpBench bench(9941, 3);
  bench.finish_with_power(3);
  const Proof proof(proof_by_definition(9941, 3));
  std::string digest = chained_hash({}, proof.residue(0, 0));
  std::string values;
  for (int place = 1; place <= 3; ++place) {
    digest = chained_hash(digest, proof.residue(0, place));
    values += res64_text(res64(from_bytes(proof.residue(0, place)))) + " " + res64_text(challenge(digest)) + " ";
  }
  CHECK(values ==
        "87F3D3EABE4D6049 4526397BE82CEA45 D6A355DE518574D7 7FAF92DD48DC2013 5AAC235405CA84C7 934611F5F1192DD0 ");
}

TEST_CASE("a test that is stopped in each of its phases ends with the same proof") {
  PrpBench bench(2207, 5);
  bench.run_until("", 700);
  bench.options.proof_power.reset();
  for (const std::uint64_t leaf : {1, 2, 7, 22, 30}) bench.run_until("proof", leaf);
  bench.run_until("folding", 2);
  bench.run_until("verification", 30);
  bench.finish_with_power(5);
  CHECK(bench.gerbicz_errors() == 0);
  CHECK_THAT(bench.notes, !ContainsSubstring("failed"));
}

TEST_CASE("a test that is killed at any change to the disk ends with the whole proof") {
  for (int step = 1;; step += 3) {
    PrpBench bench(211, 2);
    if (!test::killed_at_step(step, [&] { bench.run(); })) break;
    CAPTURE(step);
    REQUIRE(bench.run() == Stage::kDone);
    CHECK((bench.blobs.get_document("211-2.proof") == proof_by_definition(211, 2)));
  }
}

TEST_CASE("a lower power that is asked for after the test is heeded") {
  const std::string phase = GENERATE("proof", "verification");
  const int power = GENERATE(0, 2);
  PrpBench bench(1277, 4);
  bench.run_until(phase, 9);
  bench.options.proof_power = power;
  bench.finish_with_power(power);
}

TEST_CASE("a card with no memory for a level leaves the levels below it") {
  PrpBench bench(1277, 4);
  bench.run_until("proof", 4);
  bool full = true;
  bench.engines.on_new_spectrum = [&] {
    if (std::exchange(full, false)) throw OutOfMemory("full");
  };
  bench.finish_with_power(2);
  CHECK_THAT(bench.notes, ContainsSubstring("no memory"));
}

TEST_CASE("a damaged or missing residue leaves the levels below its own") {
  constexpr Exponent kP = 2207;
  const int level = GENERATE(0, 2, 4);
  const int harm = GENERATE(0, 1, 2);
  PrpBench bench(kP, 5);
  bench.run_until("", 1500);
  const fs::path file = bench.blob(std::to_string(proof_point(kP, level, 0)));
  std::string bytes = read_file(harm == 2 ? bench.blob(std::to_string(proof_point(kP, 1, 0))) : file);
  if (harm == 1) bytes[bytes.size() / 2] ^= 1;
  write_file(file, bytes);
  if (harm == 0) fs::remove(file);
  bench.finish_with_power(level);
  CHECK_THAT(bench.notes + bench.result.summary, ContainsSubstring(harm == 0 ? "not stored" : "damaged"));
}

TEST_CASE("a wrong residue with a right checksum is found by the verification") {
  PrpBench bench(2207, 4);
  bench.run_until("", 1500);
  bench.blobs.put(std::to_string(proof_point(2207, 3, 1)), 5);
  bench.finish_with_power(3);
  CHECK_THAT(bench.notes, ContainsSubstring("failed its verification"));
}

TEST_CASE("a middle or a proof that is damaged on the disk is built again") {
  const auto [phase, name] = GENERATE(std::pair("folding", "middle-1"), std::pair("verification", "2207-3.proof"));
  PrpBench bench(2207, 3);
  bench.run_until(phase, 1);
  write_file(bench.blob(name), "junk");
  bench.finish_with_power(3);
}

TEST_CASE("the power fits the exponent, the user's limit, and what other jobs leave of the disk") {
  CHECK((usual_proof_power(59999999) == 9 && usual_proof_power(136279841) == 10 && usual_proof_power(332220523) == 11));
  const test::TempFolder folder;
  BlobFolder blobs(folder.path(), "one");
  const auto planned = [&](std::optional<std::uint64_t> limit, Exponent p) {
    ProofArchive archive(p, &blobs, limit);
    archive.plan(10, 0);
    return archive.take_notes().at(0);
  };
  CHECK(planned(60 << 20, 1400017) ==
        "The proof will have power 8, and needs 46.5 MiB of disk. It cannot be 10: power 9 needs 90.5 MiB, and 60.0 "
        "MiB are allowed.");
  CHECK(proof_disk_bytes(140000041, 8) <= 5ULL << 30);
  BlobFolder(folder.path(), "other").reserve(UINT64_MAX / 2);
  CHECK_THAT(planned({}, 1400017), ContainsSubstring("There will be no proof") && ContainsSubstring("are free"));

  SECTION("a reservation lapses unless a checkpoint follows it") {
    const fs::path marker = fs::directory_iterator(folder / "other.residues")->path();
    fs::last_write_time(marker, fs::last_write_time(marker) - std::chrono::hours(1));
    CHECK_THAT(planned({}, 1400017), ContainsSubstring("will have power 10"));
    write_file(folder / "other.ckpt", "");
    CHECK_THAT(planned({}, 1400017), ContainsSubstring("There will be no proof"));
  }
}

TEST_CASE("a full disk costs levels of the proof, and never a save") {
  PrpBench bench(2207, 5);
  bench.policy.save_every = {100};
  const std::size_t most_files = GENERATE(12, 20);
  const test::FullDisk disk([&] { return bench.blobs.names().size() > most_files; });
  bench.finish_with_power(most_files == 12 ? 3 : 4);
  CHECK_THAT(bench.notes, ContainsSubstring("the disk is full") && !ContainsSubstring("save failed"));
}

TEST_CASE("a transient write error costs no level of the proof") {
  PrpBench bench(2207, 5);
  int failures_left = GENERATE(1, 2);
  const test::FullDisk disk([&] { return bench.blobs.names().size() > 10 && failures_left-- > 0; });
  bench.finish_with_power(5);
  CHECK(failures_left < 0);
}

TEST_CASE("a residue that cannot be written waits in memory, and costs its level only at the end of the test") {
  PrpBench bench(2207, 3);
  bench.policy.report_every = {100};
  // A directory of the same name makes the write of this residue fail.
  const fs::path obstacle = bench.blob(std::to_string(proof_point(2207, 2, 0)));
  make_folder(obstacle / "entry");
  const bool is_transient = GENERATE(true, false);
  bench.each_step = [&] {
    if (is_transient && bench.notes.contains("stays in memory") && fs::is_directory(obstacle)) fs::remove_all(obstacle);
  };
  bench.finish_with_power(is_transient ? 3 : 2);
  CHECK_THAT(bench.notes, ContainsSubstring("stays in memory"));
}

TEST_CASE("a proof with any residue altered is invalid, and a faulty card does not condemn a good one") {
  const std::string good = proof_by_definition(1277, 3);
  CHECK(verifies(good));
  for (const std::uint64_t fault : {0, 2, 3, 100, 163}) CHECK(verifies(good, fault));
  for (std::size_t place = 0; place < 4; ++place) {
    std::string altered = good;
    altered[good.size() - 9 - place * residue_bytes(1277)] ^= 4;
    CHECK_FALSE(verifies(altered));
  }
  // 2047 is 23 * 89, so these middles fold any claim into 0 = 0.
  CHECK_FALSE(verifies(proof_header_text(11, 2, {}) + to_bytes(5, 11) + to_bytes(23, 11) + to_bytes(89, 11)));
}

TEST_CASE("Prime95's chains of proofs and other bases are verified") {
  constexpr Exponent kP = 1277;
  const std::string header = "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=2x3\nBASE=5\nNUMBER=M1277\n";
  const auto link = [](std::uint64_t from) { return link_by_definition(squared(5, from, kP), 425, 2, kP); };
  CHECK(verifies(header + link(2) + link(427) + link(852)));
  CHECK_FALSE(verifies(header + link(2) + link(428) + link(853)));
  CHECK_FALSE(verifies(header + link(2) + link(427) + link(853)));
}

TEST_CASE("a mangled header is refused in one line, or accounts for every byte") {
  const std::string header = proof_header_text(11, 2, {23});
  CHECK(Proof(header + "aabbcc").header() == ProofHeader{11, 2, {23}});
  std::mt19937 random(test::seed());
  for (int round = 0; round < 5000; ++round) {
    const std::string text = test::mangled(header, random) + "aabbcc";
    CAPTURE(text);
    try {
      const Proof proof(text);
      const std::string_view last = proof.residue(proof.header().links - 1, proof.header().power);
      REQUIRE((last.size() == residue_bytes(proof.header().p) && proof.bytes().ends_with(last)));
    } catch (const std::invalid_argument& refusal) {
      REQUIRE_THAT(refusal.what(), !ContainsSubstring("\n"));
    }
  }
}

}  // namespace
}  // namespace lehmer
