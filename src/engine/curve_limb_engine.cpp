#include "engine/curve_limb_engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/fault.hpp"

namespace lehmer::curve {

void LimbEngine::load(std::uint32_t first_sigma, std::size_t count, const Rungs& rungs) {
  first_sigma_ = first_sigma;
  curve_count_ = count;
  padded_curve_count_ = (count + curves_per_block_ - 1) / curves_per_block_ * curves_per_block_;
  expected_checksum_ = first_sigma;
  std::vector<std::int32_t> words = layout_.pack(count, rungs);
  words.resize(get_checksum_offset());
  words.insert(words.end(), padded_curve_count_, static_cast<std::int32_t>(expected_checksum_));
  if (const auto random = injector_.take_fault(FaultSite::kImportedResidue)) {
    corrupt_tile(words, count_state_tiles(), *random);
  }
  upload_batch(words);
}

void LimbEngine::climb(const std::vector<bool>& bits) {
  const Shape& shape = layout_.shape();
  for (std::size_t first = 0; first < bits.size(); first += LadderSteps::kMaxCount) {
    const std::size_t step_count = std::min<std::size_t>(bits.size() - first, LadderSteps::kMaxCount);
    LadderSteps steps{static_cast<int>(step_count), {}};
    std::uint32_t digest = 0;
    for (int n = 0; n < steps.count; ++n) {
      steps.bits[n / 32] |= (bits[first + n] ? 1U : 0U) << n % 32;
      digest = digest_bit(digest, bits[first + n]);
    }
    expected_checksum_ = add_digest(expected_checksum_, digest);

    inject_into_states(FaultSite::kInputWord);
    if (const auto random = injector_.take_fault(FaultSite::kParameters)) {
      const std::uint64_t n = *random % LadderSteps::kMaxCount * step_count / LadderSteps::kMaxCount;
      steps.bits[n / 32] ^= 1U << n % 32;
    }
    // A Mersenne shape reads no table.
    if (const auto random = shape.mersenne ? std::nullopt : injector_.take_fault(FaultSite::kTable)) {
      std::vector<std::int32_t> table = layout_.table();
      corrupt_tile(table, static_cast<std::size_t>(shape.tiles) * static_cast<std::size_t>(shape.tiles) + 1, *random);
      upload_table(table);
    }
    for (int count = injector_.take_launch_count(); count > 0; --count) {
      launch_steps(steps, first_sigma_, padded_curve_count_);
    }
    inject_into_states(FaultSite::kOutputWord);
  }
}

Rungs LimbEngine::read() {
  std::vector<std::int32_t> words = download_words();
  if (const auto random = injector_.take_fault(FaultSite::kExportedResidue)) {
    corrupt_tile(words, count_state_tiles(), *random);
  }
  for (std::size_t curve = 0; curve < curve_count_; ++curve) {
    const auto actual = static_cast<std::uint32_t>(words[get_checksum_offset() + curve]);
    if (actual == expected_checksum_) continue;
    require_checksum(fmt::format("the multiplier of sigma {}", first_sigma_ + curve), actual, expected_checksum_);
  }
  return layout_.unpack(std::move(words));
}

std::vector<std::int32_t> LimbEngine::download_words() {
  std::vector<std::int32_t> words(get_checksum_offset() + padded_curve_count_);
  download_batch(words);
  return words;
}

std::size_t LimbEngine::count_state_tiles() const {
  return curve_count_ * kStateSlots * static_cast<std::size_t>(layout_.shape().tiles);
}

void LimbEngine::corrupt_tile(std::span<std::int32_t> words, std::size_t tile_count, std::uint64_t random) const {
  // Bit 0 can turn the point at infinity into one of order 4, which two doublings turn back: no fault would remain.
  const int bit = 4 + static_cast<int>(random / tile_count % 7);
  words[random % tile_count * static_cast<std::size_t>(tile_words(layout_.shape().limbs))] ^= 1 << bit;
}

void LimbEngine::inject_into_states(FaultSite site) {
  if (const auto random = injector_.take_fault(site)) {
    std::vector<std::int32_t> words = download_words();
    corrupt_tile(words, count_state_tiles(), *random);
    upload_batch(words);
  }
}

}  // namespace lehmer::curve
