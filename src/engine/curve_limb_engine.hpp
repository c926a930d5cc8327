// What the CPU and GPU engines of ECM's stage 1 share: transfers, launches, their verification, and fault injection.
//
// The ladder invariant (math/ecm_curve.hpp) holds for nP and (n + 1)P whatever n is, so it cannot detect a wrong
// multiplier bit, or a launch that is skipped or repeated. Each curve therefore has a checksum of the bits that its
// ladder has consumed, and read() compares it with that of the bits that were requested. The checksums follow the
// states in one array, so a transfer that is lost leaves a stale checksum too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/curve_engine.hpp"
#include "engine/curve_layout.hpp"

namespace lehmer::curve {

class LimbEngine : public CurveEngine {
 public:
  void load(std::uint32_t first_sigma, std::size_t count, const Rungs& rungs) final;
  void climb(const std::vector<bool>& bits) final;
  [[nodiscard]] Rungs read() final;
  void inject_fault(FaultInjection injection) final { injector_.arm(std::move(injection)); }

 protected:
  /// A batch is padded to a multiple of `curves_per_block`.
  LimbEngine(Layout layout, std::size_t curves_per_block)
      : layout_(std::move(layout)), curves_per_block_(curves_per_block) {}

  [[nodiscard]] const Layout& get_layout() const { return layout_; }

 private:
  /// Replaces Layout::table() on the device.
  virtual void upload_table(std::span<const std::int32_t> words) = 0;
  /// `words` holds the state of each curve, and then the checksum of each.
  virtual void upload_batch(std::span<const std::int32_t> words) = 0;
  /// Sleeps until the queue is empty.
  virtual void download_batch(std::span<std::int32_t> words) = 0;
  /// Queues the steps for each curve, and the update of its checksum. `curve_count` includes the padding.
  virtual void launch_steps(const LadderSteps& steps, std::uint32_t first_sigma, std::size_t curve_count) = 0;

  [[nodiscard]] std::size_t get_checksum_offset() const { return padded_curve_count_ * layout_.curve_words(); }
  [[nodiscard]] std::vector<std::int32_t> download_words();
  /// Flips a bit in one of the first `tile_count` tiles.
  void corrupt_tile(std::span<std::int32_t> words, std::size_t tile_count, std::uint64_t random) const;
  [[nodiscard]] std::size_t count_state_tiles() const;
  void inject_into_states(FaultSite site);

  Layout layout_;
  std::size_t curves_per_block_;
  std::uint32_t first_sigma_ = 0;
  std::size_t curve_count_ = 0;
  std::size_t padded_curve_count_ = 0;
  std::uint32_t expected_checksum_ = 0;
  FaultInjector injector_;
};

}  // namespace lehmer::curve
