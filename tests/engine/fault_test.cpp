// The checksum, against a fault at each site. Round-off is ignored here, so the checksum alone must catch each one.
#include <functional>
#include <optional>

#include "engine/fault.hpp"
#include "program.hpp"

namespace lehmer::test {
namespace {

struct Outcome {
  std::optional<mpz_class> value;  ///< None if the checksum reported a fault.
  bool injected = false;
};

/// Runs every operation once, with all results flowing into one value. The engine is armed with `fault`, if there is
/// one, before the operation at index `first_armed`.
Outcome run_operations(const Subject& subject, const mpz_class& start, std::optional<FaultInjection> fault,
                       std::size_t first_armed) {
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  const auto y = engine->new_residue();
  const auto s = engine->new_spectrum();
  const auto t = engine->new_spectrum();
  const std::function<void()> operations[] = {
      [&] { engine->load(*x, start); },
      [&] { engine->square_lucas(*x, 1, subject.p / 3); },
      [&] { engine->load(*y, start / 3); },
      [&] { engine->square_and_triple(*y, {true}); },
      [&] { engine->prepare(*s, *y); },
      [&] { engine->prepare_and_multiply(*t, *x, *s); },
      [&] { engine->add(*y, *x); },
      [&] { engine->multiply_by_difference(*y, *s, *t); },
      [&] { engine->square_lucas_with_product(*x, *y, 1, 0); },
      [&] { engine->subtract(*x, *y); },
      [&] { engine->copy(*y, *x); },
      [&] { engine->square(*y, 1); },
      [&] { engine->multiply(*y, *t); },
  };

  Outcome outcome;
  for (std::size_t index = 0; index < std::size(operations); ++index) {
    if (fault && index == first_armed % std::size(operations)) {
      engine->inject_fault({fault->site, fault->seed, [&] { outcome.injected = true; }});
    }
    operations[index]();
  }
  auto value = engine->read(*y);
  if (engine->sync().checksum_mismatch) return outcome;
  try {
    outcome.value = value.get();
  } catch (const Fault& error) {
    CHECK(error.kind() == FaultKind::kChecksum);
  }
  return outcome;
}

void check_every_site(const Subject& subject) {
  constexpr int kTrialsPerSite = 6;
  Ring ring(subject.p);
  const mpz_class start = ring.random_value();
  const std::optional<mpz_class> expected = run_operations({{}, subject.p, 0}, start, {}, 0).value;
  REQUIRE(expected);
  CHECK(run_operations(subject, start, {}, 0).value == expected);

  for (std::size_t index = 0; index < kFaultSiteNames.size(); ++index) {
    const auto site = static_cast<FaultSite>(index);
    if (site == FaultSite::kTable && !subject.method) continue;  // GMP has none.
    int caught_count = 0;
    for (int trial = 0; trial < kTrialsPerSite; ++trial) {
      const std::uint64_t fault_seed = ring.random_below(UINT32_MAX);
      // Only the first three operations precede a load.
      const std::size_t first_armed = ring.random_below(site == FaultSite::kImportedResidue ? 3 : UINT32_MAX);
      CAPTURE(get_site_name(site), fault_seed, first_armed);
      const Outcome outcome = run_operations(subject, start, FaultInjection{site, fault_seed}, first_armed);
      CHECK(outcome.injected);
      // A fault can be harmless: in padding, or too small to change a rounding.
      if (outcome.value) CHECK(outcome.value == expected);
      caught_count += outcome.value ? 0 : 1;
    }
    CAPTURE(get_site_name(site));
    CHECK(caught_count > 0);
  }
}

/// The subjects at the upper end of each length, which have the largest carries.
void check_engine(gpu::Method method) {
  std::vector<Subject> subjects = subjects_of(method);
  std::erase_if(subjects, [](const Subject& subject) {
    return subject.length < 64 || subject.length > 512 << 10 || subject.p < 12 * subject.length;
  });
  for_each_subject(subjects, check_every_site);
}

TEST_CASE("cpu: the checksum catches a fault at each site", "[cpu]") {
  for_each_subject({{{}, 127, 0}, {{}, 128, 0}, {{}, 4423, 0}}, check_every_site);
}
TEST_CASE("cufft: the checksum catches a fault at each site", "[.][gpu][cufft]") { check_engine(gpu::Method::kCufft); }
TEST_CASE("fused: the checksum catches a fault at each site", "[.][gpu][fused]") { check_engine(gpu::Method::kFused); }

TEST_CASE("cufft: a length that is a multiple of 31 has a checksum with a smaller modulus", "[.][gpu][cufft]") {
  std::vector<Subject> subjects;
  for (const std::uint32_t length : {4 * 31, 4 * 31 * 29})
    subjects.push_back({gpu::Method::kCufft, 17 * length + 1, length});
  for_each_subject(subjects, check_every_site);
}

// One word in 31 has the checksum weight of the right one.
GPU_ENGINE_TEST(catches_wrong_parameters, "no corrupted parameter of a Lucas-Lehmer step passes") {
  if (subject.is_large()) return;
  Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  engine->load(*x, ring.random_value());
  for (std::uint64_t fault_seed = 0; fault_seed < (subject.length < 1024 ? 400 : 16); ++fault_seed) {
    engine->inject_fault({FaultSite::kParameters, fault_seed + seed()});
    engine->square_lucas(*x, 1, ring.random_below(ring.p));
    engine->square(*x, 1);
    CAPTURE(fault_seed);
    CHECK(engine->sync().checksum_mismatch);
  }
}

GPU_ENGINE_TEST(catches_lost_transfer, "an earlier export does not pass for one whose transfer was lost") {
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  engine->load(*x, 3);
  CHECK(engine->read(*x).get() == 3);
  engine->square(*x, 1);
  engine->inject_fault({FaultSite::kSkippedLaunch});
  CHECK_THROWS_AS(engine->read(*x).get(), Fault);
}

ENGINE_TEST(resumes_verification, "unverified squarings raise no alarm, and the checksum covers what follows them") {
  Ring ring(subject.p);
  const auto engine = subject.make();
  const auto x = engine->new_residue();
  const mpz_class start = ring.random_value();
  engine->load(*x, start);
  engine->square_unverified(*x, 1);
  engine->square_and_triple_unverified(*x, {true});
  auto value = engine->read(*x);
  CHECK(is_healthy(engine->sync()));
  const mpz_class square = ring.product(start, start);
  CHECK(value.get() == ring.mod(3 * ring.product(square, square)));

  if (subject.p < 31) return;  // With so few residues, a wrong product can be the right one.
  engine->inject_fault({FaultSite::kRoundedWord, seed()});
  engine->square(*x, 1);
  CHECK(engine->sync().checksum_mismatch);
  CHECK_FALSE(engine->sync().checksum_mismatch);
}

}  // namespace
}  // namespace lehmer::test
