// Points of a Montgomery curve on a transform engine, by their X and Z alone.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "engine/curve_engine.hpp"
#include "engine/engine.hpp"
#include "engine/mersenne.hpp"

namespace lehmer::ecm {

struct Point {
  std::unique_ptr<Residue> x;
  std::unique_ptr<Residue> z;
};

class EngineCurve {
 public:
  /// For p >= 32, where sigma / 2^32 is a rotation.
  EngineCurve(Engine& engine, std::uint32_t sigma) : engine_(engine) {
    engine.load(*spare_, times_power_of_two(sigma, engine.exponent() - 32, engine.exponent()));
    engine.prepare(*d_, *spare_);
  }

  [[nodiscard]] Point load(const CurvePoint& value) {
    Point point = new_point();
    engine_.load(*point.x, value.x);
    engine_.load(*point.z, value.z);
    return point;
  }

  [[nodiscard]] Point copy(const Point& other) {
    Point point = new_point();
    engine_.copy(*point.x, *other.x);
    engine_.copy(*point.z, *other.z);
    return point;
  }

  /// x = x y.
  void multiply(Residue& x, const Residue& y) {
    engine_.prepare(*factor_, y);
    engine_.multiply(x, *factor_);
  }

  /// Makes q the point that add_held() adds, and leaves it as X + Z and X - Z.
  void hold(Point& q) {
    mix(q);
    engine_.prepare(*held_plus_, *q.x);
    engine_.prepare(*held_minus_, *q.z);
  }

  /// p = p + the held point, given the difference of the two. None stands for the point with x = 2.
  void add_held(Point& p, const Point* difference) {
    mix(p);
    engine_.multiply(*p.x, *held_minus_);
    engine_.multiply(*p.z, *held_plus_);
    mix(p);
    engine_.square(*p.x, 1);
    engine_.square(*p.z, 1);
    if (difference == nullptr) return engine_.add(*p.z, *p.z);
    multiply(*p.x, *difference->z);
    multiply(*p.z, *difference->x);
  }

  /// Turns the point that hold() has left into twice what it was.
  void double_held(Point& q) {
    engine_.square(*q.x, 1);
    engine_.square(*q.z, 1);
    engine_.copy(*spare_, *q.x);
    engine_.subtract(*spare_, *q.z);
    multiply(*q.x, *q.z);
    engine_.prepare_and_multiply(*factor_, *spare_, *d_);
    engine_.add(*q.z, *spare_);
    engine_.multiply(*q.z, *factor_);
  }

  /// From nQ and (n + 1)Q to the points for 2n + bit. No Q stands for the point with x = 2.
  void climb(Point& low, Point& high, bool bit, const Point* q) {
    hold(bit ? high : low);
    add_held(bit ? low : high, q);
    double_held(bit ? high : low);
  }

  /// nQ and (n + 1)Q.
  [[nodiscard]] std::pair<Point, Point> multiples(const Point& q, std::uint64_t n) {
    Point low = load({1, 0});
    Point high = copy(q);
    for (std::uint64_t bit = std::bit_floor(n); bit != 0; bit /= 2) climb(low, high, (n & bit) != 0, &q);
    return {std::move(low), std::move(high)};
  }

  [[nodiscard]] Point new_point() { return {engine_.new_residue(), engine_.new_residue()}; }

 private:
  /// (X, Z) = (X + Z, X - Z).
  void mix(Point& point) {
    engine_.copy(*spare_, *point.x);
    engine_.add(*point.x, *point.z);
    engine_.subtract(*spare_, *point.z);
    std::swap(spare_, point.z);
  }

  Engine& engine_;
  std::unique_ptr<Residue> spare_ = engine_.new_residue();
  std::unique_ptr<Spectrum> d_ = engine_.new_spectrum();
  std::unique_ptr<Spectrum> factor_ = engine_.new_spectrum();
  std::unique_ptr<Spectrum> held_plus_ = engine_.new_spectrum();
  std::unique_ptr<Spectrum> held_minus_ = engine_.new_spectrum();
};

}  // namespace lehmer::ecm
