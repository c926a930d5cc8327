// How the fused engine factors a length: N = 2 * rows * columns, with the columns in one or more parts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fused/passes.hpp"
#include "gpu.hpp"

namespace lehmer::gpu::fused {

struct Plan {
  Pass column;
  Pass row;
  int parts = 1;

  [[nodiscard]] int rows() const { return column.shape.points(); }
  [[nodiscard]] int columns() const { return parts * row.shape.points(); }
  [[nodiscard]] std::uint32_t length() const { return 2U * static_cast<std::uint32_t>(rows() * columns()); }

  [[nodiscard]] int column_tiles() const { return columns() / column.shape.batch; }
  [[nodiscard]] int tile_stride() const { return kLead + column.shape.values(); }
  [[nodiscard]] int slots() const { return rows() / 2 + 1; }
  [[nodiscard]] int row_tiles() const { return parts * slots(); }
  /// The first column stands for column -origin(): the rows' digits are signed.
  [[nodiscard]] int origin() const { return parts / 2 * row.shape.points() + row.shape.origin(); }

  /// Such as "16.16.2c:15.16c" or "15.16.4:3x12.16": the column's shape, the parts, the row's; c for the copy engine.
  [[nodiscard]] std::string name() const;
};

/// Every plan that the card can run, by length; or only those of one length.
std::vector<Plan> plans_for(const Card& card, std::optional<std::uint32_t> length = {});

}  // namespace lehmer::gpu::fused
