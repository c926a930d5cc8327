// The plan of a stage 2: which giant step meets which baby steps, so that every prime in (B1, B2] is covered.
//
// One product, of the giant step mD and the baby step j, covers both mD - j and mD + j, and so each prime that divides
// either. The plan makes as many products as it can count twice, by two ideas of Atnashev and Woltman ("Prime
// pairing in algorithms searching for smooth group order", 2021):
//
// - Relocation. A prime q up to B2 / 13 is covered through 13q, or 13^2 q and so on. That multiple is its home; any
//   other prime is its own. All homes lie in (B2 / 13, B2], where they stand closer together.
// - Extended pairing. Baby steps reach beyond D / 2, so a home has a choice of partners. A run is the j from uD to
//   uD + D / 2 that are prime to D, without their sign. Each run gives each home one more choice, and runs at uneven
//   distances give choices that seldom compete. The pairs are a matching, found by augmenting paths.
//
// Homes depend on the bounds alone. So one number, up to which all homes are covered, says how far a stage has come,
// and any other plan can go on from it. A plan is made as it is read, and holds only the homes near its giant step.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace lehmer {

struct StageTwoRange {
  std::uint64_t b1 = 0;       ///< At least 2.
  std::uint64_t b2 = 0;       ///< From b1 to 2^60.
  std::uint64_t covered = 0;  ///< The homes up to this one are done.

  /// No home that is left to do is this small.
  [[nodiscard]] std::uint64_t start() const;
  /// About how many are left.
  [[nodiscard]] double primes() const;
  /// Every prime up to this is covered. Relocation keeps it far below `covered` until the end.
  [[nodiscard]] std::uint64_t bound_reached() const;
};

/// In units of the product that covers a pair.
struct StageTwoCosts {
  double giant_step = 2;
  double odd_number = 2;  ///< To walk from one odd j to the next, kept or not.
  /// To start a run anywhere. With none, runs lie side by side: the baby steps are the least that are prime to D.
  std::optional<double> jump{};
};

struct StageTwoShape {
  std::uint32_t d = 4;       ///< Even. Its primes are at most 11, and at most B1.
  std::uint32_t babies = 1;  ///< At least one whole run.
  bool spread = false;       ///< Whether the runs lie apart.
  double cost = 0;           ///< An estimate for the whole range, in products.
  double baby_cost = 0;      ///< The part of it that goes to making the baby steps.
};

/// The cheapest shape that keeps at most `most_babies` >= 1 values. It takes some microseconds.
[[nodiscard]] StageTwoShape choose_shape(const StageTwoRange& range, std::uint64_t most_babies,
                                         const StageTwoCosts& costs);

struct GiantStep {
  std::uint64_t m = 0;                ///< At least 1.
  std::vector<std::uint32_t> babies;  ///< Indices into babies(); there may be none.
};

class StageTwoPlan {
 public:
  /// The shape is one that choose_shape() gives for these bounds.
  StageTwoPlan(const StageTwoRange& range, const StageTwoShape& shape);
  StageTwoPlan(StageTwoPlan&&) noexcept;
  StageTwoPlan& operator=(StageTwoPlan&&) noexcept;
  ~StageTwoPlan();

  [[nodiscard]] std::uint32_t d() const;
  /// The values of j, in ascending order. All are prime to D.
  [[nodiscard]] const std::vector<std::uint32_t>& babies() const;

  /// The m that next() will give: one more each time.
  [[nodiscard]] std::uint64_t next_m() const;
  [[nodiscard]] GiantStep next();
  /// The steps given so far cover every home up to this. It never falls, and ends at B2.
  [[nodiscard]] std::uint64_t covered() const;
  [[nodiscard]] bool done() const;

 private:
  class Matching;
  std::unique_ptr<Matching> matching_;
};

}  // namespace lehmer
