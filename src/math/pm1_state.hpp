// The values in a snapshot of P-1.
#pragma once

#include <cstdint>

namespace lehmer::pm1 {

inline constexpr const char* kB1 = "b1";
inline constexpr const char* kB2 = "b2";  ///< B1 if there is no stage 2.
/// The iterations at which the stages end. Stage 1 has one for each bit, and stage 2 about one for each prime.
inline constexpr const char* kStageOneEnd = "stage-1-end";
inline constexpr const char* kStageTwoEnd = "stage-2-end";
inline constexpr const char* kPower = "x";  ///< 3 to the power of the exponent's bits so far.
/// Of stage 2: the product of its differences, and the home up to which that covers all primes.
inline constexpr const char* kProduct = "product";
inline constexpr const char* kCovered = "covered";
/// The factors found are "factor-0", "factor-1" and so on.
inline constexpr const char* kFactorPrefix = "factor-";

}  // namespace lehmer::pm1
