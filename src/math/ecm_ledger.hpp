// Which curves an ECM job runs, and what they have found.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "math/ecm_method.hpp"
#include "math/factors.hpp"

namespace lehmer::ecm {

inline constexpr std::uint64_t kSigmas = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kMostFinds = 1000;

/// The part of a state that is the job's own.
struct Ledger {
  std::uint64_t first_sigma = 0;
  std::uint64_t curves = 0;
  std::uint64_t batch_size = 1;
  std::uint64_t host_done = 0;  ///< Curves of the latest batch that was left to the host.
  bool found_whole = false;     ///< A curve has found all of n at once, to no avail.
  std::vector<Find> finds{};    ///< Proper divisors, each with something that none before it has.
  mpz_class save_name{};        ///< Its letters are the digits, in base 256.

  /// Throws Fault.
  static Ledger of(const Snapshot& state) {
    Ledger ledger{number_of(state, "sigma", kSigmas), number_of(state, "curves", kSigmas),
                  number_of(state, "batch", kSigmas), number_of(state, "host-done"), number_of(state, "whole") != 0};
    if (ledger.curves == 0 || ledger.batch_size == 0 || ledger.first_sigma + ledger.curves > kSigmas) {
      throw Fault(FaultKind::kImpossibleState, "it has no such curves");
    }
    for (std::uint64_t i = 0; i < number_of(state, "finds", kMostFinds); ++i) {
      ledger.finds.push_back({static_cast<std::uint32_t>(number_of(state, fmt::format("sigma-{}", i), UINT32_MAX)),
                              static_cast<int>(number_of(state, fmt::format("stage-{}", i), 2)),
                              value_of(state, fmt::format("divisor-{}", i))});
    }
    ledger.save_name = value_of(state, "save");
    return ledger;
  }

  [[nodiscard]] Values values() const {
    Values all{{"sigma", first_sigma},         {"curves", curves},      {"batch", batch_size}, {"host-done", host_done},
               {"whole", found_whole ? 1 : 0}, {"finds", finds.size()}, {"save", save_name}};
    for (std::size_t i = 0; i < finds.size(); ++i) {
      all[fmt::format("sigma-{}", i)] = finds[i].sigma;
      all[fmt::format("stage-{}", i)] = finds[i].stage;
      all[fmt::format("divisor-{}", i)] = finds[i].divisor;
    }
    return all;
  }

  [[nodiscard]] std::uint64_t rounds() const { return (curves + batch_size - 1) / batch_size; }
  [[nodiscard]] Batch batch(std::uint64_t round) const {
    const std::uint64_t first = round * batch_size;
    return {static_cast<std::uint32_t>(first_sigma + first), std::min(batch_size, curves - first)};
  }

  /// Takes in what curves have found. If that is only n itself, its primes are small, and may be told apart otherwise.
  void record(const mpz_class& n, const std::vector<Find>& news) {
    mpz_class all = 1;
    for (const Find& find : news) {
      if (find.divisor == n || all % find.divisor == 0 || finds.size() == kMostFinds) continue;
      all = lcm(all, find.divisor);
      finds.push_back(find);
    }
    if (news.empty() || !finds.empty() || std::exchange(found_whole, true)) return;
    for (const mpz_class& factor : split_into_primes(n)) {
      if (factor != n) finds.push_back({news.front().sigma, news.front().stage, factor});
    }
  }
};

}  // namespace lehmer::ecm
