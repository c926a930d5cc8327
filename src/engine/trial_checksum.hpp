// The checksums by which an engine of trial factoring verifies each search.
//
// Samples show whether the arithmetic is right, but not whether the right candidates reached it: a sieve prime with a
// wrong offset drops factors and leaves the density unchanged. So the search hashes the values that it really used and
// produced, and the host compares the sums with those of the values that it sent and received.
#pragma once

#include <cstdint>

#include "engine/fault.hpp"
#include "engine/trial.hpp"
#include "engine/word_hash.hpp"

namespace lehmer::trial {

/// Each is a sum modulo 2^64.
struct Checksums {
  std::uint64_t segments = 0;  ///< Over the segments: each one's first candidate, row count and parameters.
  std::uint64_t tables = 0;    ///< Over the words of the tables, as they are after the last segment.
  std::uint64_t output = 0;    ///< Over the reports and each segment's counts.
};

constexpr std::uint64_t hash_words(Words x) { return hash_values(join(x.w1, x.w0), x.w2); }

constexpr std::uint64_t hash_plan(const IntegerPower::Plan& plan) {
  return hash_values(plan.chain.doublings, hash_words(plan.first), plan.reduces);
}

constexpr std::uint64_t hash_report(Words q, std::uint32_t residue) {
  return hash_values(join(q.w1, q.w0), join(q.w2, residue));
}

/// Linear, so that the sum over the segments follows from the totals.
constexpr std::uint64_t hash_counts(std::uint64_t sieved, std::uint64_t tested) {
  return sieved * (mix_bits(1) | 1) + tested * (mix_bits(2) | 1);
}

inline std::uint64_t compute_output_checksum(const Findings& findings) {
  std::uint64_t checksum = hash_counts(findings.sieved, findings.tested);
  for (const Report& report : findings.reports) checksum += hash_report(Words::of(report.q), report.residue);
  return checksum;
}

/// Throws a Fault of the kind kChecksum unless they are equal.
inline void require_checksums(const Checksums& actual, const Checksums& expected) {
  require_checksum("the set of sieve tables", actual.tables, expected.tables);
  require_checksum("the set of searched segments", actual.segments, expected.segments);
  require_checksum("the output of the search", actual.output, expected.output);
}

}  // namespace lehmer::trial
