// What the benchmarks of the engines share.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "engine/engine.hpp"

namespace lehmer::bench {

/// A Lucas-Lehmer value with every word in use: zeros would be faster, and round better, than real work.
inline std::unique_ptr<Residue> dense_residue(Engine& engine) {
  auto x = engine.new_residue();
  engine.load(*x, 4);
  engine.square_lucas(*x, 40, 0);
  return x;
}

/// Microseconds for each unit of work(count), which must wait for the card. It warms up, then runs for about so long.
template <class Work>
double microseconds_each(double milliseconds, std::uint64_t unit, Work work) {
  const auto time = [&](std::uint64_t count) {
    const auto start = std::chrono::steady_clock::now();
    work(count);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count;
  };
  return time(unit * (1 + static_cast<std::uint64_t>(1000 * milliseconds / time(unit) / unit)));
}

/// Of a Lucas-Lehmer iteration, in whole batches.
inline double microseconds_per_iteration(Engine& engine, Residue& x, double milliseconds) {
  return microseconds_each(milliseconds, engine.length() > 1U << 24 ? 16 : 128, [&](std::uint64_t count) {
    engine.square_unverified(x, count);
    static_cast<void>(engine.sync());
  });
}

}  // namespace lehmer::bench
