// The bit level at which Prime95 ends trial factoring when a Factor= line gives none.
#pragma once

#include <algorithm>
#include <array>

#include "engine/engine.hpp"

namespace lehmer {

[[nodiscard]] inline int get_default_bit_level(Exponent p) {
  constexpr int kSmallExponentLevel = 40;
  constexpr int kFirstLevel = 56;
  // Above entry i, the level is kFirstLevel + i.
  constexpr auto kThresholds = std::to_array<Exponent>(
      {1'000'000,   1'480'000,   1'930'000,   2'360'000,   2'950'000,   3'960'000,    5'160'000,
       6'515'000,   8'250'000,   13'380'000,  23'390'000,  29'690'000,  38'300'000,   48'800'000,
       60'940'000,  77'910'000,  96'830'000,  120'000'000, 153'400'000, 199'500'000,  253'500'000,
       322'100'000, 408'400'000, 516'800'000, 662'000'000, 842'000'000, 1'071'000'000});
  const auto passed_count = static_cast<int>(std::ranges::lower_bound(kThresholds, p) - kThresholds.begin());
  return passed_count == 0 ? kSmallExponentLevel : kFirstLevel + passed_count - 1;
}

}  // namespace lehmer
