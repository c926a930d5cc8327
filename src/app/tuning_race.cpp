// A longer length often beats a shorter one, and which variant wins depends on the card, so both are measured. The
// candidates run in order of promise, so that a race which is cut short has still tried the likeliest.
#include "app/tuning_race.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <system_error>
#include <utility>

#include "app/tuning_timer.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using gpu::Method;

constexpr std::size_t kLengthsRaced = 6;
constexpr std::size_t kVariantsRaced = 3;
/// A length that is longer than the shortest by more than this hardly ever wins.
constexpr double kLongestRaced = 1.26;
/// For the order of the race: each later variant is taken to be slower by this share.
constexpr double kVariantHandicap = 0.06;
constexpr std::uint32_t kPasses = 2;

/// A race aims to end by the first of these times. No candidate starts that might take a job's races past the second.
constexpr Seconds kAim{1.0};
constexpr Seconds kLimit{2.0};
/// A race may take this share of the job's time, which is about what it stands to gain.
constexpr double kShareOfJob = 0.1;
/// A race shorter than this would time only one candidate or two.
constexpr Seconds kShortestRace{0.15};
/// A run of fewer iterations is a check of a residue. A longer one may be a measurement, and runs as the test would.
constexpr std::uint64_t kFewestIterations = 1000;

/// Roughly, on the fastest cards, so that a job is never thought longer than it is.
Seconds least_time_per_iteration(std::uint32_t length) { return Seconds{3e-6 + 11e-12 * length}; }

}  // namespace

std::vector<Transform> likely_variants(const gpu::Card& card, Method method, std::uint32_t length,
                                       const GpuDoor& door) {
  std::vector<Transform> transforms;
  for (std::string& variant : door.variants(card, method, length)) {
    if (transforms.size() < kVariantsRaced) transforms.push_back({method, length, std::move(variant)});
  }
  return transforms;
}

std::optional<Timing> best_timing(const Tuning& tuning, const gpu::Card& card, Method method, std::uint32_t length,
                                  const GpuDoor& door) {
  std::optional<Timing> best;
  std::vector<std::string> offered;
  for (const Timing& timing : tuning.timings) {
    if (timing.transform.method != method || timing.transform.length != length) continue;
    if (best && best->per_iteration <= timing.per_iteration) continue;
    if (offered.empty()) offered = door.variants(card, method, length);
    if (std::ranges::count(offered, timing.transform.variant) > 0) best = timing;
  }
  return best;
}

Tuner::Tuner(const std::filesystem::path& folder, const gpu::Card& card, Exponent p, std::uint64_t iterations,
             const GpuDoor& door)
    : card_(card), p_(p), iterations_(iterations), door_(door), file_(folder, card), known_(file_.read()) {}

Transform Tuner::fastest(Method method, Lengths lengths) {
  // Timings of long lengths, left by larger jobs, say nothing against a shorter one that has none.
  const auto knows_shortest = [&] { return fastest_known(method, lengths.first(1)).has_value(); };
  const std::pair key{method, lengths.front()};
  std::vector<Transform> field = candidates(method, lengths);
  if (field.size() == 1 || (known_.settled.contains(key) && knows_shortest())) field.clear();
  std::erase_if(field, [&](const Transform& transform) { return known_.time_of(transform).has_value(); });

  if (!field.empty()) {
    if (const auto length = method == Method::kCufft ? listed_length(lengths) : std::nullopt) {
      return at_length(method, *length);
    }
    if (const Seconds aim = time_to_spend(lengths.front()); aim >= kShortestRace) {
      Tuning news;
      const Seconds before = spent_;
      // A race at one forced length settles nothing for the jobs that may choose.
      if (race(field, aim, news) && news.timings.size() < field.size() && lengths.size() > 1) news.settled = {key};
      remember(news, spent_ - before);
    }
  }
  const std::optional<Timing> best = fastest_known(method, lengths);
  return best && knows_shortest() ? best->transform : Transform{method, lengths.front()};
}

std::optional<Timing> Tuner::fastest_known(Method method, Lengths lengths) const {
  std::optional<Timing> best;
  for (const std::uint32_t length : lengths) {
    const std::optional<Timing> timing = best_timing(known_, card_, method, length, door_);
    if (timing && (!best || timing->per_iteration < best->per_iteration)) best = timing;
  }
  return best;
}

Transform Tuner::at_length(Method method, std::uint32_t length) const {
  const std::optional<Timing> best = best_timing(known_, card_, method, length, door_);
  return best ? best->transform : Transform{method, length};
}

std::vector<Transform> Tuner::candidates(Method method, Lengths lengths) const {
  std::vector<std::pair<double, Transform>> ranked;
  for (const std::uint32_t length : lengths.first(std::min(lengths.size(), kLengthsRaced))) {
    if (length > kLongestRaced * lengths.front()) break;
    double handicap = 1;
    for (Transform& transform : likely_variants(card_, method, length, door_)) {
      ranked.emplace_back(length * handicap, std::move(transform));
      handicap += kVariantHandicap;
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Transform>::first);
  std::vector<Transform> field;
  field.reserve(ranked.size());
  for (auto& entry : ranked) field.push_back(std::move(entry.second));
  return field;
}

std::optional<std::uint32_t> Tuner::listed_length(Lengths lengths) const {
  // A list that starts above the shortest length has not compared its own with that.
  if (known_.listed.empty() || known_.listed.front().length > lengths.front()) return std::nullopt;
  const auto row = std::ranges::lower_bound(known_.listed, lengths.front(), {}, &ListedLength::length);
  if (row == known_.listed.end() || row->length > std::min<double>(lengths.back(), kLongestRaced * lengths.front())) {
    return std::nullopt;
  }
  return row->length;
}

Seconds Tuner::time_to_spend(std::uint32_t length) const {
  if (iterations_ < kFewestIterations) return {};
  // A double-check's second race gets half of what the first has left.
  return std::min({kAim, kShareOfJob * p_ * least_time_per_iteration(length), (kLimit - spent_) / 2});
}

bool Tuner::race(const std::vector<Transform>& field, Seconds aim, Tuning& news) {
  // The first engine also opens the card and loads the libraries. The job would have to do that anyway, so the race's
  // clock starts once it is made.
  std::optional<Seconds> start;
  Seconds set_up{};
  Seconds timing{};
  const Seconds spent_before = spent_;
  const auto run = [&](const Transform& transform) {
    const Seconds from = door_.now();
    const Measurement result =
        time_transform(card_, transform, p_, kPasses, door_, [&] { return door_.now() - start.value_or(from) > aim; });
    set_up = result.set_up;
    timing = door_.now() - from - set_up;
    start = start.value_or(from + set_up);
    spent_ = spent_before + door_.now() - *start;
    if (result.per_iteration) {
      news.record({transform, std::min(*result.per_iteration, news.time_of(transform).value_or(Seconds::max()))});
    }
  };
  const auto has_time = [&] { return spent_ + set_up + 1.5 * timing <= kLimit; };

  // Other work may come and go, so the card is asked before and after each candidate, and one sign voids all times.
  const auto is_disturbed = [&] {
    const DeviceWatch watch;
    if (!door_.is_shared(card_)) return false;
    news = {};
    notes_.emplace_back("The card has other work, so no transform is timed, and a faster one may be missed.");
    return true;
  };

  try {
    if (is_disturbed()) return false;
    for (const Transform& transform : field) {
      if (start && (spent_ - spent_before + timing > aim || !has_time())) break;
      run(transform);
      if (is_disturbed()) return false;
    }
    // The first ran on a card that was still waking, so a loss may not be its own fault.
    const auto winner = std::ranges::min_element(news.timings, {}, &Timing::per_iteration);
    if (!news.time_of(field.front()) || winner->transform == field.front() || !has_time()) return true;
    run(field.front());
    return !is_disturbed();
  } catch (const DeviceError& error) {
    // If it was more than a longer length's lack of memory, the job's own engine fails too, and ends the run.
    notes_.push_back(fmt::format("Timing the card ended early: {}.", error.what()));
    return false;
  }
}

void Tuner::remember(const Tuning& news, Seconds spent) {
  if (news.timings.empty()) return;
  for (const Timing& timing : news.timings) known_.record(timing);
  const std::string timed = fmt::format("Timed {} transform{} in {:.1f} s", news.timings.size(),
                                        news.timings.size() == 1 ? "" : "s", spent.count());
  try {
    file_.add(news);
    notes_.push_back(fmt::format("{}; \"{}\" remembers the times.", timed, file_.path().filename().string()));
  } catch (const std::system_error& error) {
    notes_.push_back(fmt::format("{}, which the next start will repeat: {}.", timed, error.what()));
  }
}

}  // namespace lehmer
