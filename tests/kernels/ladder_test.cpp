// The fused engine's lengths, on made-up cards of each kind.
#include "fused/ladder.hpp"

#include <algorithm>

#include "engine/length.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

gpu::Card card_like(int compute_capability, int multiprocessors, std::uint64_t shared_kib) {
  gpu::Card card;
  card.compute_capability = compute_capability;
  card.multiprocessors = multiprocessors;
  card.shared_bytes_per_block = shared_kib << 10;
  return card;
}

TEST_CASE("every card has a full ladder, of passes that it can run") {
  const gpu::Card card =
      GENERATE(card_like(75, 40, 64), card_like(80, 108, 163), card_like(90, 132, 227), card_like(120, 170, 99));
  CAPTURE(card.compute_capability);
  const auto lengths = gpu::lengths(card, gpu::Method::kFused);
  CHECK(lengths.front() <= 8 * kWordsPerK);
  CHECK(gpu::largest_safe_exponent(gpu::Method::kFused, lengths.back()) > 1'200'000'000);
  for (std::size_t i = 0; lengths[i] < 65536 * kWordsPerK; ++i) {
    const std::uint32_t length = lengths[i];
    CAPTURE(length);
    const bool wavefront = length >= 4096 * kWordsPerK && length < 10240 * kWordsPerK;
    const double step = length < 1024 * kWordsPerK ? 1.25 : 1.13;
    CHECK(lengths[i + 1] <= length * (wavefront ? 1.07 : step));
    CHECK(lengths[i + 1] > length);
    const auto plans = gpu::fused::best_plans(card, length);
    REQUIRE(!plans.empty());
    for (const auto& pass : {plans.front().column, plans.front().row}) {
      CHECK(gpu::fused::get_kernels(pass).plain.shared_bytes <= card.shared_bytes_per_block);
      CHECK((card.compute_capability == 90 || pass.form == gpu::fused::Form::kDirect));
    }
  }
}

TEST_CASE("Hopper needs no third pass up to the exponent 400 million") {
  const gpu::Card card = card_like(90, 132, 227);
  for (const std::uint32_t length : gpu::lengths(card, gpu::Method::kFused)) {
    CAPTURE(length);
    CHECK(gpu::fused::best_plans(card, length).front().parts == 1);
    if (gpu::largest_safe_exponent(gpu::Method::kFused, length) >= 400'000'000) break;
  }
}

TEST_CASE("the cufft engine reaches the largest exponent, and both engines have 5632K and 6656K") {
  const gpu::Card card = card_like(90, 132, 227);
  CHECK(!gpu::safe_lengths(card, gpu::Method::kCufft, kMaxExponent).empty());
  for (const gpu::Method method : {gpu::Method::kFused, gpu::Method::kCufft}) {
    for (const std::uint32_t length : {5632 * kWordsPerK, 6656 * kWordsPerK})
      CHECK(std::ranges::count(gpu::lengths(card, method), length) == 1);
  }
}

}  // namespace
}  // namespace lehmer::test
