// CUDALucas's checkpoints: their exact bytes, and a test that moves between the two programs.
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <random>

#include "storage/cudalucas_format.hpp"
#include "support/catch.hpp"
#include "work/bench.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using test::Bench;

/// The trailer's words, counted back from the end of the file.
enum Field : std::uint8_t { kCrc = 1, kRunTime = 6, kShift = 7, kNext = 8, kLength = 9, kExponent = 10 };

std::uint32_t word(const std::string& bytes, int field) {
  std::uint32_t value = 0;
  std::memcpy(&value, &bytes[bytes.size() - 4 * field], 4);
  return value;
}

std::string with_word(std::string bytes, int field, std::uint32_t value) {
  std::memcpy(&bytes[bytes.size() - 4 * field], &value, 4);
  const std::uint32_t crc = cudalucas_crc(bytes.substr(0, bytes.size() - 4));
  std::memcpy(&bytes[bytes.size() - 4], &crc, 4);
  return bytes;
}

struct Shared : Bench {
  Shared() : Bench(211) { start(); }

  /// What CUDALucas would leave at this iteration.
  std::string leave(const std::string& name, std::uint64_t iteration, const mpz_class& s) {
    std::string bytes = home.peer->encode({"", job->adopted_state(iteration, s, 5), {}, {}}).value_or("");
    write_file(file(name), bytes);
    return bytes;
  }
  std::string leave(const std::string& name, std::uint64_t iteration) {
    return leave(name, iteration, test::lucas_residue(p, iteration));
  }

  void check_ends_right_from(std::uint64_t iteration) {
    CHECK(run() == Stage::kDone);
    CHECK(engines.steps == (p - 2 - iteration) * (options.second_engines != nullptr ? 2 : 1));
    CHECK(delivered == right_result());
    CHECK_FALSE((fs::exists(file("c")) || fs::exists(file("t"))));
  }
};

TEST_CASE("the file that we write has CUDALucas's bytes") {
  CHECK(cudalucas_crc("123456789") == 0x89A1897F);
  Bench bench(9689);
  bench.options.shift = 1234;
  bench.policy.copies_folder = bench.folder / "savefiles";
  bench.run_for(100);
  const std::string bytes = read_file(bench.file("c"));
  CHECK(bytes.size() == 1252);
  CHECK(word(bytes, kShift) == 5590);
  CHECK(word(with_word(bytes, kRunTime, 0), kCrc) == 0x25AB4A0D);
  CHECK(with_word(bytes, kNext, 101) == bytes);
  CHECK(read_file(bench.folder / "savefiles/s9689.100.d96d53426acb0260") == bytes);
}

TEST_CASE("the length that we name is a 7-smooth number of K, neither too short nor wasteful") {
  for (std::uint64_t p = 7500; p <= kMaxExponent; p += p / 50) {
    std::uint32_t length = cudalucas_length(static_cast<Exponent>(p));
    CAPTURE(p, length);
    REQUIRE((length % 1024 == 0 && p <= 19 * std::uint64_t{length} && (p < 200000 || p > 12 * std::uint64_t{length})));
    for (const std::uint32_t prime : {2, 3, 5, 7}) {
      while (length % prime == 0) length /= prime;
    }
    REQUIRE(length == 1);
  }
}

TEST_CASE_METHOD(Shared, "no cut, flipped bit or forged field gets past the decoder and the check") {
  const std::string whole = leave("c", 50);
  for (std::size_t at = 0; at < whole.size() * 8; ++at) {
    std::string flipped = whole;
    flipped[at / 8] = static_cast<char>(flipped[at / 8] ^ (1 << at % 8));
    REQUIRE_THROWS_AS(home.peer->decode(flipped), DamagedCheckpoint);
    REQUIRE_THROWS_AS(home.peer->decode(whole.substr(0, at / 8)), DamagedCheckpoint);
  }
  CHECK_THROWS_AS(home.peer->decode(with_word(whole, kExponent, 223)), DamagedCheckpoint);
  CHECK_THROWS_AS(home.peer->decode(with_word(whole, kNext, 0)), DamagedCheckpoint);
  std::mt19937 random(test::seed());
  for (int round = 0; round < 3000; ++round) {
    const std::string forged = with_word(whole, 1 + random() % (whole.size() / 4), random() >> random() % 32);
    try {
      const Snapshot state = home.peer->decode(forged).state;
      REQUIRE((state.values.at("s") < mersenne(p) && job->shift(state) == word(forged, kShift)));
    } catch (const DamagedCheckpoint&) {
      REQUIRE(forged != whole);
    }
  }
}

TEST_CASE_METHOD(Shared, "a foreign checkpoint is resumed in any mode, and copied aside once") {
  options.checked = GENERATE(false, true);
  if (GENERATE(false, true)) options.second_engines = &engines;
  leave("t", 40);
  const std::string bytes = leave("c", 50);
  const std::uint64_t each = options.second_engines != nullptr ? 2 : 1;
  run_for(10 * each);
  CHECK_THAT(notes, ContainsSubstring("Resuming from c211") && ContainsSubstring("t211 is not used"));
  if (job->is_strongly_checked()) CHECK_THAT(notes, ContainsSubstring("from iteration 50 on"));
  CHECK(word(read_file(file("c")), kNext) == 61);
  CHECK(word(read_file(file("c")), kShift) == 5 * 1024 % 211);

  check_ends_right_from(60);
  CHECK_THAT(notes, !ContainsSubstring("CUDALucas"));
  CHECK(folder.files() == test::Names{"c211.50.imported", "t211.40.imported"});
  CHECK(read_file(file("c", ".50.imported")) == bytes);
}

TEST_CASE_METHOD(Shared,
                 "of our checkpoint and a foreign one the further is resumed, unless the checks would miss it") {
  options.checked = GENERATE(false, true);
  const std::uint64_t theirs = GENERATE(20, 90);
  run_for(50);
  leave("c", theirs);
  check_ends_right_from(theirs > 50 && !options.checked ? theirs : 50);
  CHECK(folder.files().size() == 1);
}

TEST_CASE_METHOD(Shared, "foreign work that is wrong is kept, named and done again") {
  mpz_class wrong = GENERATE(0, 2, 11);  // Stuck, or with s - 2 a square.
  const std::string bytes = leave("c", 50, wrong);
  const bool older_is_right = GENERATE(false, true);
  leave("t", 40, older_is_right ? test::lucas_residue(p, 40) : wrong);
  check_ends_right_from(older_is_right ? 40 : 0);
  CHECK_THAT(notes, ContainsSubstring("The earlier work in c211 is wrong"));
  CHECK(read_file(file("c", ".50.imported")) == bytes);
}

TEST_CASE_METHOD(Shared, "a foreign checkpoint with a wrong CRC is never used") {
  std::string bytes = leave("c", 50);
  bytes[3] ^= 1;
  write_file(file("c"), bytes);
  check_ends_right_from(0);
  CHECK(read_file(file("c", ".damaged")) == bytes);
}

TEST_CASE_METHOD(Shared, "a shift that a foreign checkpoint contradicts is refused, and a stop skips its check") {
  const std::string bytes = leave("c", 50);
  options.shift = 0;
  CHECK_THROWS_AS(run(), std::invalid_argument);
  CHECK(folder.files() == test::Names{"c211"});

  options.shift.reset();
  JobRun& stopped = start();
  stop = true;
  CHECK(stopped.complete() == Stage::kStopped);
  CHECK(read_file(file("c")) == bytes);
  check_ends_right_from(50);
  CHECK(folder.files() == test::Names{"c211.50.imported"});
}

TEST_CASE("checkpoints that CUDALucas itself wrote are resumed", "[.samples]") {
  const char* const samples = std::getenv("LEHMER_SAMPLES");
  if (samples == nullptr || !fs::is_directory(samples)) test::skip_all("LEHMER_SAMPLES names no folder");
  const auto [p, iteration, shift, residue] = GENERATE(table<Exponent, std::uint64_t, Exponent, std::uint64_t>(
      {{400009, 35105, 297437, 0xdf88c87cd0a42a4b}, {132049, 87452, 64507, 0xa7c6f013bd8cc2fb}}));
  Bench bench(p);
  const std::string bytes = read_file(fs::path(samples) / fmt::format("c{}", p));
  write_file(bench.file("c"), bytes);

  bench.run_for(10);
  const Checkpoint read = bench.home.peer->decode(bytes);
  CHECK(read.state.iteration == iteration);
  CHECK(bench.job->shift(read.state) == shift);
  CHECK(bench.job->res64(read.state) == residue);
  CHECK(read_file(bench.file("t")).starts_with(bytes.substr(0, bytes.size() - 4 * kLength)));
  CHECK(word(read_file(bench.file("c")), kNext) == iteration + 11);
  if (p == 132049) {
    CHECK(bench.run() == Stage::kDone);
    CHECK_THAT(bench.notes, ContainsSubstring("M132049 is prime!"));
  }
}

TEST_CASE("no CUDALucas checkpoint is written at iteration 0, by which AutoPrimeNet would divide") {
  test::Bench bench(127);
  bench.start();
  Checkpoint checkpoint{"ll-127", bench.job->first_state(), {}, {}};
  CheckpointStore(bench.folder.path(), "ll-127", bench.home.peer, [] { return true; }).save(checkpoint);
  CHECK(bench.folder.files() == test::Names{"ll-127.ckpt"});
}

}  // namespace
}  // namespace lehmer
