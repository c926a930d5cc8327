// What trial factoring needs of a machine: to sieve and test a patch of candidates.
//
// A factor of 2^p - 1 is q = 2kp + 1. Write k = 4620 * row + class. Only 960 classes can hold a factor, and within one
// the candidates form a progression, which is sieved by small primes. An engine is trusted with nothing: it reports
// every candidate whose residue looks like 1 in a few bits, and math/trial_search.hpp checks them all.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.hpp"
#include "engine/trial_integer.hpp"

namespace lehmer::trial {

inline constexpr std::uint32_t kClasses = 4 * 3 * 5 * 7 * 11;
inline constexpr std::uint32_t kLiveClasses = 960;
inline constexpr std::uint32_t kFirstSievePrime = 13;
/// The least Patch::sieve_limit.
inline constexpr std::uint32_t kShallowestSieve = 256;
/// The first prime past that, so that it is no sieve prime, and no candidate is one of those.
inline constexpr Exponent kLeastExponent = 257;
inline constexpr int kMostBits = 95;

/// A way to compute the power of two modulo q.
enum class Arithmetic { kInteger, kNarrow, kWide };

struct ArithmeticFacts {
  Arithmetic arithmetic;
  std::string_view name;
  int from_bits;
  int to_bits;
  int sign;  ///< It computes 2^(sign * p).

  [[nodiscard]] constexpr bool covers(int level) const { return level >= from_bits && level < to_bits; }
};

/// In the order of the enumeration.
inline constexpr ArithmeticFacts kArithmetics[] = {{Arithmetic::kInteger, "integer95", 0, kMostBits, -1},
                                                   {Arithmetic::kNarrow, "double81", 64, 81, 1},
                                                   {Arithmetic::kWide, "double95", 64, kMostBits, 1}};

constexpr const ArithmeticFacts& facts_of(Arithmetic arithmetic) { return kArithmetics[static_cast<int>(arithmetic)]; }

constexpr Uint128 candidate(Exponent p, Uint128 row, std::uint32_t class_number) {
  return (row * kClasses + class_number) * p * 2 + 1;
}

/// From a candidate to the next of its class. Below 2^46.
constexpr std::uint64_t row_step(Exponent p) { return std::uint64_t{2} * kClasses * p; }

/// The same rows of some classes.
struct Patch {
  Exponent p = 0;
  std::span<const std::uint32_t> classes;
  Uint128 first_row = 0;
  std::uint64_t rows = 0;
  /// The candidates that matter lie below 2^(level + 1), and no more than a row below 2^level.
  int level = 0;
  Arithmetic arithmetic = Arithmetic::kInteger;
  /// Multiples of the primes below this are skipped. No candidate that matters may be such a prime.
  std::uint32_t sieve_limit = kShallowestSieve;
  /// A candidate is reported if its residue agrees with 1 in these bits.
  std::uint32_t report_mask = ~0U;
};

struct Report {
  Uint128 q = 0;
  /// The low word of the least positive residue, or of that less q. A factor has 1.
  std::uint32_t residue = 0;
};

struct Findings {
  std::vector<Report> reports;
  std::uint64_t sieved = 0;  ///< Candidates before the sieve,
  std::uint64_t tested = 0;  ///< and after it.
};

/// An engine may drop the reports past so many.
inline constexpr std::uint32_t kMostReports = 4096;

class Engine {
 public:
  virtual ~Engine() = default;

  /// What results call it, when it computes in this way.
  [[nodiscard]] virtual std::string name(Arithmetic arithmetic) const = 0;
  /// The fastest here for candidates from 2^level to 2^(level + 1).
  [[nodiscard]] virtual Arithmetic best_arithmetic(int level) const = 0;
  /// The deepest sieve whose tables pay for themselves over so many candidates.
  [[nodiscard]] virtual double best_sieve_limit(double candidates) const = 0;
  /// Sleeps until the patch is done. Throws DeviceError, or Fault if a checksum of engine/trial_checksum.hpp differs.
  virtual Findings search(const Patch& patch) = 0;
  /// Corrupts the next search, if it has the fault's site.
  virtual void inject_fault(FaultInjection injection) = 0;
};

/// Has the integer arithmetic only.
std::unique_ptr<Engine> make_cpu_engine();

/// The classes in which q is 1 or 7 modulo 8 and no multiple of 3, 5, 7 or 11, in ascending order. For a prime p > 11.
std::vector<std::uint32_t> live_classes(Exponent p);

/// Those from 13 up to the limit, but for p, which divides no candidate.
std::vector<std::uint32_t> sieve_primes(Exponent p, std::uint32_t limit);

mpz_class to_integer(Uint128 value);
/// For a value from 0 to 2^128 - 1.
Uint128 to_uint128(const mpz_class& value);

}  // namespace lehmer::trial
