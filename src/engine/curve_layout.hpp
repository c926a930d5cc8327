// Which shapes hold a number exactly, and the way between integers and tiles.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <span>
#include <vector>

#include "engine/curve_engine.hpp"
#include "engine/curve_ladder.hpp"

namespace lehmer::curve {

/// For each size of tile, the shapes with the fewest tiles in which no column can overflow: one for any odd n, and one
/// more if n divides a Mersenne number that the tiles fit.
[[nodiscard]] std::vector<Shape> shapes_for(const mpz_class& n, std::span<const int> tile_sizes);

/// What a member does in one step of the ladder, counted in products of limbs, with the carries as so many more.
[[nodiscard]] double member_cost(const Shape& shape);

class Layout {
 public:
  Layout(mpz_class n, const Shape& shape) : n_(std::move(n)), shape_(shape) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t number_words() const {
    return static_cast<std::size_t>(shape_.tiles) * tile_words(shape_.limbs);
  }
  /// A curve's state is the first kStateSlots slots, one after the other.
  [[nodiscard]] std::size_t curve_words() const { return kStateSlots * number_words(); }

  /// With B the span of a tile: the numbers B^(i + 1 - L) modulo n for i < L - 1, then n, then the tile -1 / n modulo
  /// B. A Mersenne shape reads none of it.
  [[nodiscard]] std::vector<std::int32_t> table() const;

  [[nodiscard]] std::vector<std::int32_t> pack(std::size_t count, const Rungs& rungs) const;
  [[nodiscard]] Rungs unpack(std::vector<std::int32_t> words) const;

 private:
  [[nodiscard]] int start(int tile) const { return (shape_.bits * tile + shape_.tiles - 1) / shape_.tiles; }
  /// Settled tiles, for an x of either sign that is within their span.
  void write(const mpz_class& x, std::int32_t* words) const;
  [[nodiscard]] mpz_class read(const std::int32_t* words) const;

  mpz_class n_;
  Shape shape_;
};

}  // namespace lehmer::curve
