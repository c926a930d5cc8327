// The host's side of trial factoring on a card: the sieve's tables, and the launches that cover a patch.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "common/device_faults.hpp"
#include "trial/search.hpp"
#include "trial/trial.hpp"

namespace lehmer::gpu::trial {

/// Changes the speed, and nothing that is found.
struct Tuning {
  std::uint32_t segment_words = 0;
  std::uint32_t stencil_limit = 0;  ///< Primes below this are stamped. At most kShallowestSieve.
  std::uint32_t warp_limit = 0;     ///< A warp shares each other prime below this.
  std::uint32_t sieve_limit = 0;
  double fp64_throughput = 0;  ///< From measure_fp64_throughput(). It selects the kernel.

  static Tuning of(const Card& card);
};

class Searcher final : public lehmer::trial::Engine {
 public:
  /// The card must be in use.
  Searcher(Card card, const Tuning& tuning);

  [[nodiscard]] std::string name(lehmer::trial::Arithmetic arithmetic) const override {
    return std::string(facts_of(arithmetic).name);
  }
  [[nodiscard]] lehmer::trial::Arithmetic best_arithmetic(int level) const override;
  [[nodiscard]] double best_sieve_limit(double candidates) const override {
    return std::min<double>(tuning_.sieve_limit, candidates / 0x1p17);
  }
  lehmer::trial::Findings search(const lehmer::trial::Patch& patch) override;
  void inject_fault(FaultInjection injection) override { faults_.arm(std::move(injection)); }

 private:
  /// An array in device memory, with the checksum of what the host has written to it.
  struct Table {
    Buffer<std::uint32_t> words;
    std::uint64_t checksum;
  };
  /// The tables of one exponent. They serve any sieve limit up to theirs.
  struct Tables {
    Exponent p;
    std::uint32_t limit;
    std::vector<std::uint32_t> moduli;
    Table stencils;
    Table primes;
    Table inverses;
  };

  template <class T>
  Table upload_table(const std::vector<T>& values);
  Table draw_patterns();
  SieveTables sieve_for(Exponent p, std::uint32_t limit);
  [[nodiscard]] std::array<const Table*, 4> list_tables() const;
  /// Returns the expected value of Checksums::segments.
  std::uint64_t launch_search(const lehmer::trial::Patch& patch);
  /// Returns the expected value of Checksums::tables.
  std::uint64_t launch_table_checksums();
  lehmer::trial::Findings read_output();
  void corrupt_parameters(SearchParams& params);

  Card card_;
  Tuning tuning_;
  Queue queue_;
  std::vector<Stencil> stencils_;  ///< With only their moduli and offsets.
  Table patterns_;
  std::optional<Tables> tables_;
  Buffer<std::uint32_t> classes_{lehmer::trial::kLiveClasses};
  Buffer<SearchOutput> device_output_{1};
  PinnedBuffer<SearchOutput> host_output_{1};
  DeviceFaults faults_{queue_};
};

}  // namespace lehmer::gpu::trial
