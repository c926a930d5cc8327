// How much work a job is, in units whose time is about the same for like jobs on one card. So the speed of one job
// foretells the time of those that have not begun.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include "job/order.hpp"
#include "work/observer.hpp"

namespace lehmer {

/// Jobs whose units are the same.
enum class Family : std::uint8_t { kSquarings, kTrial, kCurves };

/// From a job_name().
[[nodiscard]] Family family_of(std::string_view job);

class Efforts {
 public:
  /// For a valid order. 0 if it does not say enough.
  [[nodiscard]] double of(const Order& order);

 private:
  [[nodiscard]] double squarings_of(const Pm1Order& order);

  /// Choosing bounds takes too long to do for each line of a long queue, and neighbours get the same.
  std::map<std::tuple<Exponent, std::uint64_t, std::uint64_t, double, double>, double> pm1_squarings_;
};

struct Outlook {
  Seconds time_left{};  ///< With the later phases.
  Seconds pace{};       ///< For a unit of effort; zero if this phase does not tell.
};

/// `effort` is the order's.
[[nodiscard]] Outlook outlook_of(const Order& order, double effort, const Progress& progress);

}  // namespace lehmer
