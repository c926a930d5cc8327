// A job's progress in words and figures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "work/observer.hpp"

namespace lehmer {

[[nodiscard]] double fraction_done(const Progress& progress);
/// Rounded down to hundredths, so that 100 means done.
[[nodiscard]] double percent_done(const Progress& progress);

struct Speed {
  double value = 0;
  std::string unit;
};

[[nodiscard]] Speed speed_of(const Progress& progress);
/// "60.0 us/iter" or "9500 GHz-d/day".
[[nodiscard]] std::string speed_text(const Progress& progress);

/// "0:07", "3:04:05" or "2d 03:04:05".
[[nodiscard]] std::string duration_text(Seconds time);

/// The line that stays on the screen and in a log.
[[nodiscard]] std::string report_line(const Progress& progress, std::uint64_t res64);

/// The live line, at most `columns` wide.
[[nodiscard]] std::string progress_bar(const Progress& progress, std::size_t columns);

}  // namespace lehmer
