#include "fused/fused_transform.hpp"

#include <algorithm>
#include <optional>

#include "common/exact.hpp"
#include "common/shared_kernels.hpp"
#include "common/transform_engine.hpp"
#include "fused/growth.hpp"
#include "fused/tables.hpp"

namespace lehmer::gpu::fused {
namespace {

/// As many blocks as the card holds at once, each with a tile at least.
std::size_t grid_for(const Card& card, const KernelEntry& kernel, int tiles) {
  return static_cast<std::size_t>(std::min(tiles, std::max(1, admit(kernel)) * card.multiprocessors));
}

class FusedTransform final : public Transform {
 public:
  FusedTransform(Queue& queue, DeviceFaults& faults, const Card& card, const Plan& plan, Exponent p)
      : queue_(queue),
        faults_(faults),
        plan_(plan),
        weights_({p, plan.length()}, convolution_growth(plan),
                 3),  // The row pass scales both factors, then their product.
        row_kernel_{get_kernels(plan.row).plain},
        column_kernel_{get_kernels(plan.column).plain},
        checksum_column_kernel_{get_kernels(plan.column).with_checksum},
        row_blocks_(grid_for(card, row_kernel_, plan.row_tiles())),
        column_blocks_(std::min(grid_for(card, column_kernel_, plan.column_tiles()),
                                grid_for(card, checksum_column_kernel_, plan.column_tiles()))) {}

  [[nodiscard]] Layout layout() const override {
    return {"fused", word_order(plan_), static_cast<std::size_t>(plan_.column_tiles() * plan_.tile_stride()),
            static_cast<std::size_t>(plan_.row_tiles() * plan_.row.shape.values())};
  }

  void convolve(Complex* x, const Pointwise& pointwise) override {
    faults_.corrupt_values(FaultSite::kTable, row_notes_.data(), row_notes_.size());
    if (plan_.parts == 1) {
      row_pass(x, pointwise);
    } else {
      run_split_row_pass(x, pointwise);
    }
    if (!pointwise.keep_only) faults_.corrupt_values(FaultSite::kSpectrumValue, x, layout().residue_values);
  }

  [[nodiscard]] Product get_product(Complex* x) const override { return {x, 1.0 / plan_.rows()}; }

  void carry(Complex* x, const CarryTask& task) override {
    const int tiles = plan_.column_tiles();
    queue_.launch(
        task.checksum_slot != nullptr ? checksum_column_kernel_ : column_kernel_, column_blocks_,
        {task, x, tiles, Deal::of(tiles, static_cast<int>(column_blocks_)), weights_.mean_size(), own_weights_.data(),
         column_constants_.data(), column_notes_.data(), flags_.data(), shuttle_.data()});
  }

 private:
  [[nodiscard]] int columns() const { return plan_.column.shape.batch; }
  [[nodiscard]] int slot_values() const { return 2 * columns(); }
  [[nodiscard]] Complex* first_slot(Complex* x) const { return x + (kLead - slot_values()); }

  /// A box is what one warp holds in the outer stage: a slot of a few column tiles, for every digit.
  [[nodiscard]] simt::BoxMap boxes_of(Complex* x) const {
    const Shape row = plan_.row.shape;
    const auto count = [](int n) { return static_cast<std::uint32_t>(n); };
    const std::uint32_t tiles_per_digit = count(row.square_points() / columns());
    const std::uint64_t tile_bytes = count(plan_.tile_stride()) * sizeof(Complex);
    return map_boxes(first_slot(x),
                     {count(2 * slot_values() * plan_.slots()), tiles_per_digit, count(plan_.parts * row.outer)},
                     {tile_bytes, tiles_per_digit * tile_bytes},
                     {count(2 * slot_values()), count(simt::kWarp / slot_values()), count(row.outer)});
  }

  void row_pass(Complex* x, const Pointwise& pointwise) {
    queue_.launch(row_kernel_, row_blocks_,
                  {.map = plan_.row.form != Form::kDirect ? boxes_of(x) : simt::BoxMap{},
                   .first_slot = first_slot(x),
                   .deal = Deal::of(plan_.row_tiles(), static_cast<int>(row_blocks_)),
                   .parts = plan_.parts,
                   .parts_reciprocal = static_cast<std::uint32_t>(blocks_for(1U << 31, plan_.parts)),
                   .columns = columns(),
                   .tile_stride = plan_.tile_stride(),
                   .scale = weights_.scale(),
                   .pointwise = pointwise,
                   .constants = row_constants_.data(),
                   .notes = row_notes_.data()});
  }

  void run_split_row_pass(Complex* x, const Pointwise& pointwise) {
    Complex* parts = x;
    if (pointwise.keep_only) {
      if (!scratch_) scratch_.emplace(layout().residue_values);
      parts = scratch_->data();
    }
    split_pass(x, parts, false);
    row_pass(parts, pointwise);
    if (!pointwise.keep_only) split_pass(x, x, true);
  }

  void split_pass(Complex* from, Complex* to, bool joins) {
    const Kernel<SplitParams> kernel{get_kernels({Role::kSplit, {plan_.parts, 1, 1}}).plain};
    const int tiles = plan_.column_tiles() / plan_.parts;
    queue_.launch(kernel, blocks_for(tiles * plan_.slots() * slot_values(), Elementwise::kThreads),
                  {.from = first_slot(from),
                   .to = first_slot(to),
                   .values = plan_.slots() * slot_values(),
                   .tiles = tiles,
                   .columns = columns(),
                   .tile_stride = plan_.tile_stride(),
                   .joins = joins,
                   .powers = split_powers_.data()});
  }

  Queue& queue_;
  DeviceFaults& faults_;
  Plan plan_;
  Weights weights_;
  Kernel<RowParams> row_kernel_;
  Kernel<ColumnParams> column_kernel_;
  Kernel<ColumnParams> checksum_column_kernel_;
  std::size_t row_blocks_;
  std::size_t column_blocks_;

  Buffer<Complex> row_constants_ = queue_.upload<Complex>(row_constants(plan_));
  Buffer<Complex> row_notes_ = queue_.upload<Complex>(row_notes(plan_, weights_));
  Buffer<Complex> split_powers_ = queue_.upload<Complex>(split_powers(plan_));
  Buffer<Complex> column_constants_ = queue_.upload<Complex>(column_constants(plan_));
  Buffer<std::byte> column_notes_ = queue_.upload<std::byte>(column_notes(plan_, weights_));
  Buffer<OwnWeight> own_weights_ = queue_.upload<OwnWeight>(own_weights(plan_, weights_));
  Buffer<std::uint32_t> flags_ = queue_.zeros<std::uint32_t>(column_blocks_ * kFlagStride);
  Buffer<std::int64_t> shuttle_{column_blocks_ * static_cast<std::size_t>(plan_.rows())};
  std::optional<Buffer<Complex>> scratch_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Card& card, const Plan& plan, Exponent p) {
  return make_transform_engine(card, {p, plan.length()}, [&](Queue& queue, DeviceFaults& faults) {
    return std::make_unique<FusedTransform>(queue, faults, card, plan, p);
  });
}

}  // namespace lehmer::gpu::fused
