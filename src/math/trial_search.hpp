// A search of the candidates between two powers of two, on an engine that is not taken at its word.
//
// Nobody rechecks a "no factor". So the engine reports, beside any factor, a thousand candidates whose residues happen
// to end like 1. Only the whole computation can tell which those are, which makes them a fair sample of its work, and
// GMP does a tenth of them again. Their number must fit chance, and the engine's counts what the sieve should leave.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/trial.hpp"
#include "job/order.hpp"

namespace lehmer::trial {

/// Those from `first` up to, but not with, `end`.
struct Rows {
  Uint128 first = 0;
  Uint128 end = 0;

  [[nodiscard]] Uint128 count() const { return end - first; }
};

/// The fewest that hold every candidate of the order. The first and the last also hold some that lie outside it.
[[nodiscard]] Rows rows_of(const TrialOrder& order);

/// The samples of all patches so far.
struct SampleTotals {
  double reported = 0;
  double expected = 0;
};

class Search {
 public:
  /// Unless an arithmetic is given, each bit level has the engine's best. The engine must outlive the search.
  /// `sample_totals` are those of any earlier search on the same device.
  Search(Engine& engine, const TrialOrder& order, std::optional<Arithmetic> arithmetic = {},
         SampleTotals sample_totals = {});

  /// The prime factors that lie in the order's range and in these rows of these live classes. Throws Fault if the
  /// engine fails a check.
  [[nodiscard]] Factors run(std::span<const std::uint32_t> classes, Rows rows);

  /// Has every arithmetic of the search find known factors, in and around its levels. Throws std::runtime_error if one
  /// is missed or its samples are wrong, and Fault if a checksum differs, which a new engine may cure.
  void test_self() const;

  [[nodiscard]] Arithmetic arithmetic_at(int level) const;
  /// How many candidates have come through the sieve.
  [[nodiscard]] std::uint64_t tested() const { return tested_; }
  [[nodiscard]] SampleTotals get_sample_totals() const { return sample_totals_; }

 private:
  /// What a sieve to some limit should do.
  struct Sieve {
    double density = 1;  ///< Of the candidates that it leaves.
    mpz_class product;   ///< Of its primes.
  };

  [[nodiscard]] std::uint32_t sieve_limit(Uint128 first_row) const;
  const Sieve& sieve_to(std::uint32_t limit);
  void count_samples(const Patch& patch, const Findings& findings);
  void search(Patch patch, Factors& factors);

  Engine& engine_;
  TrialOrder order_;
  std::optional<Arithmetic> arithmetic_;
  double deepest_sieve_;
  std::map<std::uint32_t, Sieve> sieves_;
  std::uint64_t tested_ = 0;
  SampleTotals sample_totals_;

  friend bool finds_factor(Engine& engine, Arithmetic arithmetic, Exponent p, const mpz_class& q, std::uint64_t reach);
};

/// Whether a search of `reach` rows of its class finds the factor q. The sieve is as deep as `reach`.
[[nodiscard]] bool finds_factor(Engine& engine, Arithmetic arithmetic, Exponent p, const mpz_class& q,
                                std::uint64_t reach);

/// The n for which 2^n <= q < 2^(n + 1).
[[nodiscard]] int level_of(const mpz_class& q);

/// k modulo 4620, for q = 2kp + 1.
[[nodiscard]] std::uint32_t class_of(Exponent p, const mpz_class& q);

}  // namespace lehmer::trial
