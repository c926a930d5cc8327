#include "trial/searcher.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "trial/fp64_probe.hpp"
#include "trial/table_checksum.hpp"

namespace lehmer::gpu::trial {
namespace {

using lehmer::trial::Arithmetic;
using lehmer::trial::Patch;

constexpr std::uint32_t kLongestPeriod = 1 << 16;
constexpr std::size_t kChecksumWordsPerThread = 16;

/// In FMAs per multiprocessor and cycle. GPUs with full FP64 have 32 or 64 units a multiprocessor, as many as their
/// integer multipliers or half that. The others have the throughput of about 2.
constexpr double kMinFp64Throughput = 12;

/// On a card that drives a display, a launch is one wave of blocks, which ends in a few milliseconds.
std::uint64_t most_blocks(const Card& card) { return card.drives_display ? 2 * card.multiprocessors : 1 << 22; }

}  // namespace

Tuning Tuning::of(const Card& card) {
  // Each block also costs the system a kilobyte.
  const std::uint64_t blocks = card.shared_bytes_per_block > 128 << 10 ? 3 : 2;
  const std::uint64_t kilobytes =
      std::min<std::uint64_t>((card.shared_bytes_per_block >> 10) / blocks - 2, kMostSegmentWords >> 8);
  return {.segment_words = static_cast<std::uint32_t>(kilobytes << 8),
          .stencil_limit = 256,
          .warp_limit = 2048,
          .sieve_limit = static_cast<std::uint32_t>(kilobytes << 14)};
}

Searcher::Searcher(Card card, const Tuning& tuning)
    : card_(std::move(card)), tuning_(tuning), patterns_(draw_patterns()) {}

Arithmetic Searcher::best_arithmetic(int level) const {
  for (const Arithmetic arithmetic : {Arithmetic::kNarrow, Arithmetic::kWide}) {
    if (tuning_.fp64_throughput >= kMinFp64Throughput && facts_of(arithmetic).covers(level)) return arithmetic;
  }
  return Arithmetic::kInteger;
}

template <class T>
Searcher::Table Searcher::upload_table(const std::vector<T>& values) {
  Buffer<std::uint32_t> words(values.size() * sizeof(T) / sizeof(std::uint32_t));
  queue_.copy(words.data(), values.data(), words.bytes());
  return {std::move(words), compute_array_checksum<T>(values)};
}

Searcher::Table Searcher::draw_patterns() {
  const std::vector<std::uint32_t> primes = lehmer::trial::sieve_primes(0, tuning_.stencil_limit);
  std::vector<std::uint32_t> patterns;
  for (auto first = primes.begin(); first != primes.end();) {
    auto last = first;
    std::uint32_t period = 1;
    while (last != primes.end() && period * *last < kLongestPeriod) period *= *last++;
    const std::size_t offset = patterns.size();
    stencils_.push_back({{.modulus = period, .inverse = 0, .weights = {}}, static_cast<std::uint32_t>(offset)});
    patterns.resize(offset + period + tuning_.segment_words);
    for (; first != last; ++first) {
      for (std::size_t bit = offset * 32; bit < patterns.size() * 32; bit += *first) {
        patterns[bit / 32] |= 1U << bit % 32;
      }
    }
  }
  patterns.resize(patterns.size() + std::size_t{kStampWords} * kBlockThreads);
  return upload_table(patterns);
}

SieveTables Searcher::sieve_for(Exponent p, std::uint32_t limit) {
  if (!tables_ || tables_->p != p || tables_->limit < limit) {
    const std::uint64_t step = lehmer::trial::row_step(p);
    // Row i is a multiple of a prime if q / step + i is, and the pattern's word w begins with the number 32 w.
    for (Stencil& stencil : stencils_) {
      stencil.start = Divider::of(stencil.start.modulus, static_cast<std::int64_t>(32 * step));
    }
    std::vector<std::uint32_t> moduli = lehmer::trial::sieve_primes(p, limit);
    std::erase_if(moduli, [&](std::uint32_t prime) { return prime < tuning_.stencil_limit; });
    std::vector<SievePrime> primes(moduli.size() + 1);  // No buffer may be empty.
    std::vector<std::uint32_t> inverses(primes.size());
    for (std::size_t i = 0; i < moduli.size(); ++i) {
      const Divider divider = lehmer::trial::first_strike(moduli[i], step);
      primes[i] = {divider.modulus, divider.weights};
      inverses[i] = divider.inverse;
    }
    tables_ = {p, limit, std::move(moduli), upload_table(stencils_), upload_table(primes), upload_table(inverses)};
  }
  const auto below = [&](std::uint32_t bound) {
    return static_cast<std::uint32_t>(std::ranges::lower_bound(tables_->moduli, bound) - tables_->moduli.begin());
  };
  return {.stencils = reinterpret_cast<const Stencil*>(tables_->stencils.words.data()),
          .stencil_count = static_cast<std::uint32_t>(stencils_.size()),
          .patterns = patterns_.words.data(),
          .primes = reinterpret_cast<const SievePrime*>(tables_->primes.words.data()),
          .inverses = tables_->inverses.words.data(),
          .warp_primes = below(std::min(tuning_.warp_limit, limit)),
          .prime_count = below(limit)};
}

std::array<const Searcher::Table*, 4> Searcher::list_tables() const {
  const Tables& tables = tables_.value();  // NOLINT(bugprone-unchecked-optional-access): sieve_for() has set it.
  return {&patterns_, &tables.stencils, &tables.primes, &tables.inverses};
}

/// Injects only faults that keep the kernel within its buffers, since any other ends the process.
void Searcher::corrupt_parameters(SearchParams& params) {
  if (const auto random = faults_.take_fault(FaultSite::kInputWord)) params.grid.first.w0 ^= 2U << *random % 31;
  if (const auto random = faults_.take_fault(FaultSite::kParameters)) {
    const std::array<void (*)(SearchParams&), 5> corruptions{
        [](SearchParams& target) { target.grid.step ^= 2; }, [](SearchParams& target) { target.grid.report_mask ^= 1; },
        [](SearchParams& target) { --target.grid.sieve.stencil_count; },
        [](SearchParams& target) { target.integer_plan.chain.doublings ^= 1; },
        [](SearchParams& target) { target.double_plan.chain.doublings ^= 1; }};
    corruptions.at (*random % corruptions.size())(params);
  }
}

std::uint64_t Searcher::launch_search(const Patch& patch) {
  // Segments of equal length, so that the last is not a stub that pays for every prime.
  const std::uint64_t words = blocks_for(patch.rows, 32);
  const std::uint64_t segment_words = blocks_for(words, blocks_for(words, tuning_.segment_words));
  const std::uint64_t segments = blocks_for(words, segment_words);

  Kernel<SearchParams> kernel = search_kernel(patch.arithmetic);
  kernel.shared_bytes = offsetof(Segment, struck) + tuning_.segment_words * sizeof(std::uint32_t);
  admit(kernel);
  SearchParams params{{.first = Words::of(lehmer::trial::candidate(patch.p, patch.first_row, 0)),
                       .twice_p = std::uint64_t{2} * patch.p,
                       .step = lehmer::trial::row_step(patch.p),
                       .classes = classes_.data(),
                       .first_block = 0,
                       .segments = segments,
                       .segment_words = static_cast<std::uint32_t>(segment_words),
                       .rows = patch.rows,
                       .report_mask = patch.report_mask,
                       .sieve = sieve_for(patch.p, patch.sieve_limit),
                       .output = device_output_.data()},
                      IntegerPower::plan(patch.p, patch.level),
                      DoublePlan::of(patch.p, std::max(patch.level, facts_of(Arithmetic::kNarrow).from_bits))};
  if (const auto random = faults_.take_fault(FaultSite::kTable)) {
    const auto tables = list_tables();
    const Buffer<std::uint32_t>& table = tables.at(*random % tables.size())->words;
    faults_.flip_bits(table.data() + *random / tables.size() % table.size(), 1);
  }

  const std::uint64_t parameters_hash = hash_parameters(params);
  std::uint64_t checksum = 0;
  const std::uint64_t blocks = segments * patch.classes.size();
  for (std::uint64_t& first = params.grid.first_block; first < blocks; first += most_blocks(card_)) {
    const std::uint64_t block_count = std::min(blocks - first, most_blocks(card_));
    SearchParams launched = params;
    corrupt_parameters(launched);
    for (int count = faults_.take_launch_count(); count > 0; --count) queue_.launch(kernel, block_count, launched);
    for (std::uint64_t block = 0; block < block_count; ++block) {
      checksum += hash_segment(get_segment_range(params.grid, patch.classes.data(), block), parameters_hash);
    }
  }
  return checksum;
}

std::uint64_t Searcher::launch_table_checksums() {
  std::uint64_t checksum = 0;
  for (const Table* table : list_tables()) {
    const std::size_t block_count =
        std::min(blocks_for(table->words.size(), kChecksumWordsPerThread * TableChecksum::kThreads),
                 static_cast<std::size_t>(card_.multiprocessors));
    queue_.launch(get_table_checksum_kernel(), block_count,
                  {table->words.data(), low_word(table->words.size()), &device_output_.data()->checksums.tables});
    checksum += table->checksum;
  }
  return checksum;
}

lehmer::trial::Findings Searcher::read_output() {
  SearchOutput& output = *host_output_.data();
  const auto download = [&] {
    queue_.copy(&output, device_output_.data(), sizeof output);
    queue_.wait();
  };
  const auto get_sightings = [&] {
    return std::span(output.sightings, std::min(output.report_count, lehmer::trial::kMostReports));
  };
  // Half of the faults are in the counters and checksums.
  const auto choose_bit = [&](std::uint64_t random) {
    return random / 2 % (8 * (offsetof(SearchOutput, sightings) + random % 2 * get_sightings().size_bytes()));
  };
  download();
  if (const auto random = faults_.take_fault(FaultSite::kOutputWord)) {
    const std::uint64_t bit = choose_bit(*random);
    faults_.flip_bits(reinterpret_cast<std::uint32_t*>(device_output_.data()) + bit / 32, 1U << bit % 32);
    download();
  }
  if (const auto random = faults_.take_fault(FaultSite::kExportedResidue)) {
    const std::uint64_t bit = choose_bit(*random);
    std::as_writable_bytes(std::span(&output, 1))[bit / 8] ^= std::byte{1} << bit % 8;
  }

  lehmer::trial::Findings findings{{}, output.sieved, output.tested};
  for (const Sighting& sighting : get_sightings()) findings.reports.push_back({sighting.q.value(), sighting.residue});
  return findings;
}

lehmer::trial::Findings Searcher::search(const Patch& patch) {
  queue_.copy(classes_.data(), patch.classes.data(), patch.classes.size_bytes());
  faults_.corrupt_bits(FaultSite::kImportedResidue, classes_.data(), 8 * patch.classes.size_bytes());
  queue_.clear(device_output_.data(), offsetof(SearchOutput, sightings));
  lehmer::trial::Checksums expected;
  expected.segments = launch_search(patch);
  expected.tables = launch_table_checksums();
  lehmer::trial::Findings findings = read_output();
  expected.output = compute_output_checksum(findings);
  require_checksums(host_output_.data()->checksums, expected);
  return findings;
}

}  // namespace lehmer::gpu::trial

std::unique_ptr<lehmer::trial::Engine> lehmer::gpu::make_trial_engine(const Card& card) {
  use_card(card.index);
  trial::Tuning tuning = trial::Tuning::of(card);
  tuning.fp64_throughput = trial::measure_fp64_throughput();
  return std::make_unique<trial::Searcher>(card, tuning);
}
