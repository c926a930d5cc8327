// What the GPU engines do at and past their limits: refuse, or say so in a sync, but never be silently wrong.
#include <algorithm>

#include "program.hpp"

namespace lehmer::test {
namespace {

using gpu::Method;

/// The integer whose lowest `count` words are all 2^(bits - 1) - 1, the largest that a balanced word can be. Every term
/// of its square's convolution has the same sign, so the sums are as large as they can get.
mpz_class fullest_words(const Subject& subject, std::uint32_t count) {
  const auto first_bit = [&](std::uint64_t word) { return (word * subject.p + subject.length - 1) / subject.length; };
  mpz_class value = power_of_two(first_bit(count)) - 1;
  for (std::uint32_t word = 1; word <= count; ++word) mpz_clrbit(value.get_mpz_t(), first_bit(word) - 1);
  return value;
}

// Fewer full words give sums that still round well, but whose carries are far beyond those of a random residue.
GPU_ENGINE_TEST(survives_full_words, "words at their maximum give the right square or a checksum mismatch") {
  const Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  int right_count = 0;
  for (std::uint32_t count = subject.length; count > subject.length / 2048; count /= 4) {
    CAPTURE(count);
    const mpz_class value = fullest_words(subject, count);
    engine->load(*x, value);
    engine->square(*x, 1);
    auto square = engine->read(*x);
    const Health health = engine->sync();
    CAPTURE(health.max_roundoff);
    // The checksum is exact, so it raises no alarm over a right square, however large the carries.
    if (health.invalid) continue;
    const bool is_right = square.get() == ring.product(value, value);
    CHECK(health.checksum_mismatch != is_right);
    right_count += is_right ? 1 : 0;
  }
  if (subject.p / subject.length == kFewestBitsPerWord) CHECK(right_count > 0);
}

GPU_ENGINE_TEST(forgets_at_a_sync, "a sync reports on the work since the one before") {
  Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  engine->load(*x, ring.random_value());
  engine->square(*x, 10);
  const Health busy = engine->sync();
  CHECK(is_healthy(busy));
  CHECK(busy.max_roundoff > 0);
  CHECK(engine->sync().max_roundoff == 0);
}

void shows_roundoff(const Subject& subject) {
  Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  engine->load(*x, ring.random_value());
  engine->square(*x, 5000);
  const Health health = engine->sync();
  CAPTURE(health.max_roundoff);
  CHECK(health.max_roundoff >= 0.4);

  engine->load(*x, 3);
  engine->square(*x, 1);
  CHECK(engine->read(*x).get() == 9);
  CHECK(is_healthy(engine->sync()));
}

void check_past_the_limit(Method method) {
  std::vector<Subject> subjects;
  for (const std::uint32_t length : lengths_of(method)) {
    // Half a bit more doubles the round-off. Short lengths have too few words for that to be sure to show.
    if (length < 64 * 1024) continue;
    subjects.push_back({method, gpu::largest_safe_exponent(method, length) + length / 2 - 1, length});
  }

  for_each_subject(subjects, shows_roundoff);
}

TEST_CASE("cufft: an exponent past the safe limit shows in the round-off", "[.][gpu][cufft][long]") {
  check_past_the_limit(Method::kCufft);
}

TEST_CASE("fused: an exponent past the safe limit shows in the round-off", "[.][gpu][fused][long]") {
  check_past_the_limit(Method::kFused);
}

TEST_CASE("far past the safe limit, the checksum alone tells wrong squares from right ones", "[.][gpu][cufft][fused]") {
  constexpr std::uint32_t kLength = 8192;
  const Method method = GENERATE(Method::kCufft, Method::kFused);
  int wrong_count = 0;
  int right_count = 0;
  // Up to 1.5 more bits a word.
  for (std::uint32_t eighths = 2; eighths <= 12; ++eighths) {
    Ring ring((gpu::largest_safe_exponent(method, kLength) + eighths * kLength / 8) | 1);
    const auto engine = gpu::make_overfull_engine(card(), method, ring.p, kLength);
    const auto x = engine->new_residue();
    const mpz_class value = ring.random_value();
    engine->load(*x, value);
    engine->square(*x, 1);
    const bool is_right = engine->read(*x).get() == ring.product(value, value);
    CAPTURE(method, ring.p);
    CHECK(engine->sync().checksum_mismatch != is_right);
    ++(is_right ? right_count : wrong_count);
  }
  CHECK(right_count > 0);
  CHECK(wrong_count > 0);
}

TEST_CASE("a fault at the start of a long chain is reported at its end", "[.][gpu][cufft][fused][long]") {
  std::vector<Subject> subjects;
  for (const Method method : {Method::kCufft, Method::kFused}) {
    for (const std::uint32_t length : {64U << 10, 7680U << 10}) subjects.push_back({method, 17 * length + 1, length});
  }
  for_each_subject(subjects, [](const Subject& subject) {
    const auto engine = subject.make();
    const auto x = engine->new_residue();
    engine->load(*x, fullest_words(subject, subject.length));
    engine->square(*x, 1);
    engine->load(*x, 3);
    engine->square(*x, 400);
    CHECK_FALSE(is_healthy(engine->sync()));
  });
}

TEST_CASE("a length that cannot hold the exponent is refused", "[.][gpu][cufft][fused]") {
  for (const Method method : {Method::kCufft, Method::kFused}) {
    const std::uint32_t length = lengths_of(method).front();
    const auto make = [&](Exponent p, std::uint32_t words) { return Subject{method, p, words}.make(); };
    CAPTURE(method, length);
    CHECK_THROWS_AS(make(kFewestBitsPerWord * length - 1, length), std::invalid_argument);
    CHECK_THROWS_AS(make(gpu::largest_safe_exponent(method, length) + length, length), std::invalid_argument);
    CHECK_THROWS_AS(make(kMaxExponent, length), std::invalid_argument);
    CHECK_THROWS_AS(make(16 * length + 1, length + 1), std::invalid_argument);
    CHECK_THROWS_AS(make(16 * length + 1, 0), std::invalid_argument);
    CHECK(gpu::safe_lengths(card(), method, 2).empty());
  }
}

TEST_CASE("safe lengths come shortest first, and each can hold the exponent", "[.][gpu][cufft][fused]") {
  const Method method = GENERATE(Method::kCufft, Method::kFused);
  const Exponent p = GENERATE(20996011U, 77232917U, 136279841U, 149000017U);
  const auto lengths = gpu::safe_lengths(card(), method, p);
  CAPTURE(method, p, lengths);
  REQUIRE(!lengths.empty());
  CHECK(std::adjacent_find(lengths.begin(), lengths.end(), std::greater_equal()) == lengths.end());
  CHECK(lengths.front() > p / 20);
  CHECK(lengths.back() <= p / kFewestBitsPerWord);
}

}  // namespace
}  // namespace lehmer::test
