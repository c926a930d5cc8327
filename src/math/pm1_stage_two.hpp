// Stage 2 of P-1: the product of x^((mD)^2) - x^(j^2) over the plan's pairs of a giant step mD and a baby step j.
//
// The exponents differ by (mD - j)(mD + j), so one product serves two primes. Unlike x^n + x^-n, this form needs no
// inverse, which would take the host a minute. The baby steps are kept as spectra, and a pair is then one product.
//
// Both kinds of step are walked by differences, so an error in one stays in all that follow. The end of each walk, and
// its place at each snapshot, is compared with the same power computed directly.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "math/engine_job.hpp"
#include "math/stage_two_plan.hpp"

namespace lehmer::pm1 {

/// The values that stage 2 holds besides its baby steps.
inline constexpr std::uint64_t kWorkingValues = 9;

/// A step of a walk is two products, and a jump is three powers and a check.
inline constexpr StageTwoCosts kStageTwoCosts{.giant_step = 2, .odd_number = 1.8, .jump = 100};

struct StageTwoOptions {
  std::optional<std::uint64_t> most_bytes{};  ///< For all its values together. Else all that is free.
  /// Is told of each plan.
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// Is asked between products, and once false stays so. A step or a snapshot that has by then lasted `patience`, as on
  /// a slow engine, is given up: the stage does no more, and its snapshots are the last one that passed its checks.
  std::function<bool()> may_wait = [] { return true; };
  Seconds patience{1};

  /// How many baby steps there is room for, if no value has been made yet.
  [[nodiscard]] std::uint64_t most_babies(Room room) const;
  /// Throws std::invalid_argument if the cap leaves no room for one.
  void require_room(Room room, Exponent p) const;
};

/// What is left of the stage in this state.
[[nodiscard]] StageTwoRange range_of(const Snapshot& state);

/// Keeps one baby step at least, and throws OutOfMemory only if it cannot have that. Throws as require_room().
[[nodiscard]] std::unique_ptr<Computation> take_up_stage_two(Engine& engine, const Snapshot& state,
                                                             const StageTwoOptions& options);

}  // namespace lehmer::pm1
