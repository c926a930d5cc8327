// A home aD + r or aD - r, with 0 < r < D / 2, is a vertex in row a, of the class r. The baby step |uD + r| joins
// aD + r to (a - 2u)D - r, at the giant step a - u. So each class is a bipartite graph, with edges of bounded length.
//
// Three fronts move up the rows together. The first loads homes. At the second, each free home looks for a partner, and
// may have earlier pairs rearranged. The third turns pairs and single homes into products, which are then final.
#include "math/stage_two_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <primesieve.hpp>
#include <span>
#include <utility>

namespace lehmer {
namespace {

constexpr std::uint64_t kRelocation = 13;

/// The u of each run, in the order in which they are used. Spread ones are each the nearest to 0 that repeats no
/// difference: then no two homes share two possible partners.
constexpr std::size_t kMostRuns = 24;
using Runs = std::array<int, kMostRuns>;

constexpr int zigzag(int i) { return i % 2 == 0 ? i / 2 : -(i + 1) / 2; }

Runs make_runs(bool spread) {
  constexpr std::size_t kSpreadRuns = 12;  // More of them would lie far out, and gain nothing.
  Runs runs{};
  std::vector<int> differences;
  for (std::size_t count = 1; count < runs.size(); ++count) {
    const std::span earlier(runs.data(), count);
    for (int i = 1;; ++i) {
      std::vector<int> all = differences;
      for (const int u : earlier) all.push_back(std::abs(zigzag(i) - u));
      std::ranges::sort(all);
      const bool repeats = std::ranges::adjacent_find(all) != all.end();
      if (all.front() == 0 || (spread && count < kSpreadRuns && repeats)) continue;
      runs[count] = zigzag(i);
      differences = std::move(all);
      break;
    }
  }
  return runs;
}

std::span<const int> runs_of(bool spread, std::size_t count) {
  static const std::array<Runs, 2> runs{make_runs(false), make_runs(true)};
  return {runs.at(spread ? 1 : 0).data(), count};
}

int reach_of(std::span<const int> runs) {
  return std::abs(std::ranges::max(runs, {}, [](int u) { return std::abs(u); }));
}

/// The share of vertices that a maximum matching covers in a random bipartite graph, where each has `choices` possible
/// edges, each there with the chance `density`. The formula is Karp and Sipser's.
double matched_at_random(double choices, double density) {
  const auto none_of = [&](double count, double share) { return std::pow(1 - density * share, count); };
  double leaf = 0;
  double open = 1;
  for (int round = 0; round < 12; ++round) {
    leaf = none_of(choices - 1, open);
    open = none_of(choices - 1, leaf);
  }
  return std::clamp(2 - none_of(choices, open) - none_of(choices, leaf) - choices * density * leaf * open, 0.0, 1.0);
}

/// The same where the choices are neighbours, and homes wait for partners as in a queue.
double matched_in_line(double choices, double density) { return choices * density / (choices * density + 1 - density); }

/// Fills in the shape's costs.
void estimate(const StageTwoRange& range, StageTwoShape& shape, std::uint32_t classes, const StageTwoCosts& costs) {
  const double rows = std::max(1.0, static_cast<double>(range.b2 - range.start()) / shape.d);
  const double runs = 1.0 * shape.babies / classes;
  const int reach = reach_of(runs_of(shape.spread, (shape.babies + classes - 1) / classes));
  const double choices = 1 + (runs - 1) * std::max(0.0, 1 - reach / rows);  // Some partners lie outside the range.
  const double primes = range.primes();
  const double density = std::min(0.99, primes / (2 * classes * rows));
  const double paired = shape.spread ? matched_at_random(choices, density) : matched_in_line(choices, density);
  shape.baby_cost = runs * shape.d / 4 * costs.odd_number + (shape.spread ? std::ceil(runs) * *costs.jump : 0);
  shape.cost = primes * (1 - paired / 2) + rows * costs.giant_step + shape.baby_cost;
}

/// The homes of the primes that have been relocated so many times, in ascending order.
class HomeStream {
 public:
  HomeStream(const StageTwoRange& range, std::uint64_t multiplier)
      : multiplier_(multiplier), last_(range.b2 / multiplier) {
    const std::uint64_t below = std::max(range.b1, range.start() / multiplier);
    primes_.jump_to(below, std::max(below, last_));
    while (prime_ <= below) prime_ = primes_.next_prime();
  }

  template <class Visit>
  void take_up_to(std::uint64_t limit, Visit visit) {
    for (const std::uint64_t last = std::min(last_, limit / multiplier_); prime_ <= last; prime_ = primes_.next_prime())
      visit(prime_ * multiplier_);
  }

 private:
  std::uint64_t multiplier_;
  std::uint64_t last_;
  std::uint64_t prime_ = 0;
  primesieve::iterator primes_;
};

}  // namespace

std::uint64_t StageTwoRange::start() const { return std::min(b2, std::max({b1, b2 / kRelocation, covered})); }

double StageTwoRange::primes() const {
  const auto count_to = [](std::uint64_t n) { return n / std::max(1.5, std::log(static_cast<double>(n)) - 1.08); };
  double count = 0;
  for (std::uint64_t low = start(), high = b2; high > b1; low /= kRelocation, high /= kRelocation) {
    count += count_to(high) - count_to(std::max(low, b1));
  }
  return count;
}

std::uint64_t StageTwoRange::bound_reached() const {
  if (covered >= b2) return b2;
  // The least primes are those that were relocated most often.
  std::uint64_t multiplier = 1;
  while (b2 / multiplier / kRelocation > b1) multiplier *= kRelocation;
  return std::max(b1, covered / multiplier);
}

StageTwoShape choose_shape(const StageTwoRange& range, std::uint64_t most_babies, const StageTwoCosts& costs) {
  struct Wheel {
    std::uint32_t largest_prime;
    std::uint32_t size;
    std::uint32_t totient;
    std::vector<std::uint32_t> multiples;
  };
  static const std::vector<Wheel> wheels{{2, 4, 2, {1, 2, 4, 16, 64}},
                                         {3, 6, 2, {1, 2, 3, 4, 8, 16, 36, 96}},
                                         {5, 30, 8, {1, 2, 3, 4, 5, 6, 12, 24, 48}},
                                         {7, 210, 48, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 16, 32}},
                                         {11, 2310, 480, {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64}}};
  StageTwoShape best{.cost = HUGE_VAL};
  const auto consider = [&](std::uint32_t d, std::uint32_t classes) {
    for (const std::uint32_t runs : {1, 2, 3, 4, 6, 8, 11, 14, 18, int{kMostRuns}}) {
      const auto babies = static_cast<std::uint32_t>(std::min<std::uint64_t>(most_babies, runs * classes));
      for (const bool spread : {false, true}) {
        if (spread && (!costs.jump || babies <= 2 * classes)) continue;
        StageTwoShape shape{d, babies, spread};
        estimate(range, shape, classes, costs);
        if (shape.cost < best.cost) best = shape;
      }
      if (babies == most_babies) return;
    }
  };
  for (const Wheel& wheel : wheels) {
    for (const std::uint32_t multiple : wheel.multiples) {
      const std::uint32_t d = wheel.size * multiple;
      const std::uint32_t classes = wheel.totient / 2 * multiple;
      // No home may be nearest to the giant step 0.
      if (wheel.largest_prime <= range.b1 && classes <= most_babies && d / 2 <= range.start()) consider(d, classes);
    }
  }
  return best;
}

class StageTwoPlan::Matching {
 public:
  Matching(const StageTwoRange& range, const StageTwoShape& shape)
      : b2_(range.b2), covered_(range.start()), d_(shape.d), class_of_(d_ / 2) {
    for (std::int64_t r = 1; r < d_ / 2; ++r) {
      if (std::gcd(r, d_) != 1) continue;
      class_of_[r] = static_cast<int>(remainders_.size());
      remainders_.push_back(r);
    }
    runs_ = runs_of(shape.spread, (shape.babies + classes() - 1) / classes());
    reach_ = reach_of(runs_);
    for (std::uint32_t i = 0; i < shape.babies; ++i) babies_.push_back(baby_of(i));
    std::ranges::sort(babies_);
    for (std::uint32_t i = 0; i < shape.babies; ++i) {
      index_of_.push_back(static_cast<std::uint32_t>(std::ranges::lower_bound(babies_, baby_of(i)) - babies_.begin()));
    }
    for (std::uint64_t multiplier = 1; range.b2 / multiplier > range.b1; multiplier *= kRelocation) {
      streams_.emplace_back(range, multiplier);
    }
    m_ = loaded_ = matched_ = open_ = row_of(covered_ + 1);
    ring_ = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(lead() + 3 * reach_ + 3)));
    states_.resize(ring_ * 2 * classes());
    seen_.resize(states_.size());
  }

  GiantStep next() {
    while (loaded_ <= m_ + lead()) load(loaded_++);
    for (; matched_ < loaded_ - 4 * reach_; ++matched_) {
      for (int column = 0; column < 2 * classes(); ++column) {
        if (state({matched_, column}) == kFree) augment({matched_, column});
      }
    }
    GiantStep step = collect();
    ++m_;
    const auto is_clear = [&](std::int64_t row) {
      return std::ranges::all_of(states_of(row), [](State state) { return state == kNone; });
    };
    while (open_ < m_ && is_clear(open_)) ++open_;
    covered_ = std::clamp(static_cast<std::uint64_t>(open_ * d_ - d_ / 2), covered_, b2_);
    return step;
  }

 private:
  friend class StageTwoPlan;

  /// Of a vertex. One that is paired has the number of its run.
  using State = std::int8_t;
  static constexpr State kNone = -2;  ///< No home, or one that is done.
  static constexpr State kFree = -1;
  /// A longer search finds next to nothing more.
  static constexpr std::size_t kLongestSearch = 200;

  /// The column is twice the class, plus 1 for aD - r.
  struct Vertex {
    std::int64_t row;
    int column;
  };
  /// A vertex that the search has reached, whose partner the vertex of an earlier visit would take by this run.
  struct Visit {
    Vertex vertex;
    std::size_t from;
    int run;
  };

  [[nodiscard]] int classes() const { return static_cast<int>(remainders_.size()); }
  /// How many rows are loaded beyond the giant step.
  [[nodiscard]] std::int64_t lead() const { return 12 * reach_; }
  [[nodiscard]] std::int64_t row_of(std::uint64_t home) const {
    return (static_cast<std::int64_t>(home) + d_ / 2) / d_;
  }
  /// Baby steps count by run, then by class.
  [[nodiscard]] std::uint32_t baby_of(std::uint32_t i) const {
    return static_cast<std::uint32_t>(std::abs(runs_[i / classes()] * d_ + remainders_[i % classes()]));
  }
  [[nodiscard]] std::size_t place(Vertex v) const { return (v.row & (ring_ - 1)) * 2 * classes() + v.column; }
  State& state(Vertex v) { return states_[place(v)]; }
  std::span<State> states_of(std::int64_t row) { return std::span(states_).subspan(place({row, 0}), 2 * classes()); }
  [[nodiscard]] Vertex partner(Vertex v, int run) const {
    return {v.row + (v.column % 2 == 0 ? -2 : 2) * runs_[run], v.column ^ 1};
  }

  void load(std::int64_t row) {
    std::ranges::fill(states_of(row), kNone);
    for (HomeStream& stream : streams_) {
      stream.take_up_to(row * d_ + d_ / 2, [&](std::uint64_t home) {
        const std::int64_t r = static_cast<std::int64_t>(home) - row * d_;
        state({row, 2 * class_of_[std::abs(r)] + (r < 0 ? 1 : 0)}) = kFree;
      });
    }
  }

  /// Searches breadth first for a path from a free vertex to another, and swaps the pairs along it. Of the free
  /// vertices in sight it takes the earliest, which has the fewest chances left.
  void augment(Vertex start) {
    const int choices = (static_cast<int>(babies_.size()) - start.column / 2 + classes() - 1) / classes();
    ++searches_;
    visits_.assign(1, {start, 0, 0});
    for (std::size_t at = 0; at < std::min(visits_.size(), kLongestSearch); ++at) {
      const Vertex v = visits_[at].vertex;
      int best = -1;
      for (int run = 0; run < choices; ++run) {
        const Vertex w = partner(v, run);
        if (w.row < m_ || w.row >= loaded_ || state(w) == kNone) continue;
        if (state(w) == kFree) {
          if (best < 0 || w.row < partner(v, best).row) best = run;
        } else if (std::exchange(seen_[place(w)], searches_) != searches_) {
          if (const Vertex rival = partner(w, state(w)); rival.row >= m_) visits_.push_back({rival, at, run});
        }
      }
      if (best >= 0) return swap_pairs(at, best);
    }
  }

  void swap_pairs(std::size_t at, int run) {
    for (;; at = visits_[at].from) {
      const Vertex v = visits_[at].vertex;
      state(v) = state(partner(v, run)) = static_cast<State>(run);
      if (at == 0) return;
      run = visits_[at].run;
    }
  }

  /// The pairs around this giant step, and the homes of its own row that have found no partner.
  GiantStep collect() {
    GiantStep step{static_cast<std::uint64_t>(m_), {}};
    for (std::size_t i = 0; i < babies_.size(); ++i) {
      const auto run = static_cast<int>(i / classes());
      const Vertex plus{m_ + runs_[run], static_cast<int>(2 * (i % classes()))};
      const Vertex minus = partner(plus, run);
      if (std::min(plus.row, minus.row) < open_) continue;
      if (state(plus) != run && (run > 0 || (state(plus) != kFree && state(minus) != kFree))) continue;
      for (const Vertex v : {plus, minus}) {
        if (state(v) == run || state(v) == kFree) state(v) = kNone;
      }
      step.babies.push_back(index_of_[i]);
    }
    return step;
  }

  std::uint64_t b2_;
  std::uint64_t covered_;
  std::int64_t d_;
  std::vector<int> class_of_;
  std::vector<std::int64_t> remainders_;
  std::span<const int> runs_;
  std::int64_t reach_ = 0;
  std::vector<std::uint32_t> babies_;
  std::vector<std::uint32_t> index_of_;  ///< From the count by run and class to the place in babies_.
  std::vector<HomeStream> streams_;

  // The first row that is not loaded, not matched, not collected, and not wholly covered.
  std::int64_t loaded_ = 0;
  std::int64_t matched_ = 0;
  std::int64_t m_ = 0;
  std::int64_t open_ = 0;

  std::int64_t ring_ = 0;  ///< The rows that are held.
  std::vector<State> states_;
  std::vector<std::uint32_t> seen_;  ///< The latest search that met each vertex.
  std::uint32_t searches_ = 0;
  std::vector<Visit> visits_;
};

StageTwoPlan::StageTwoPlan(const StageTwoRange& range, const StageTwoShape& shape)
    : matching_(std::make_unique<Matching>(range, shape)) {}
StageTwoPlan::StageTwoPlan(StageTwoPlan&&) noexcept = default;
StageTwoPlan& StageTwoPlan::operator=(StageTwoPlan&&) noexcept = default;
StageTwoPlan::~StageTwoPlan() = default;

std::uint32_t StageTwoPlan::d() const { return static_cast<std::uint32_t>(matching_->d_); }
const std::vector<std::uint32_t>& StageTwoPlan::babies() const { return matching_->babies_; }
std::uint64_t StageTwoPlan::next_m() const { return static_cast<std::uint64_t>(matching_->m_); }
GiantStep StageTwoPlan::next() { return matching_->next(); }
std::uint64_t StageTwoPlan::covered() const { return matching_->covered_; }
bool StageTwoPlan::done() const { return covered() == matching_->b2_; }

}  // namespace lehmer
