// The rules for choosing an engine. The CPU is never taken unasked for long work, so that a broken driver cannot turn a
// day's test into a year's.
#include "app/engine_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include "app/tuning_race.hpp"
#include "job/notation.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using gpu::Method;
using Ladder = std::vector<Transform>;

constexpr Seconds kLongestOnCpu{600};
/// An iteration is several launches, which take about this long however little they do.
constexpr Seconds kLeastOnCard{10e-6};

/// The model is rough: GMP squares a million bits in about 3 ms, and the time grows as p log^2 p.
Seconds time_on_cpu(Exponent p, std::uint64_t iterations) {
  constexpr double kMillion = 1e6;
  constexpr Seconds kAtMillion{3e-3};
  return kAtMillion * (p / kMillion) * std::pow(std::log(p) / std::log(kMillion), 2) * static_cast<double>(iterations);
}

/// The choices for one job on one card.
class Chooser {
 public:
  Chooser(const EngineRequest& request, Exponent p, std::uint64_t iterations, gpu::Card card, const GpuDoor& door)
      : request_(request),
        p_(p),
        card_(std::move(card)),
        door_(door),
        fused_(door.safe_lengths(card_, Method::kFused, p)),
        cufft_(door.safe_lengths(card_, Method::kCufft, p)),
        tuner_(request.folder, card_, p, iterations, door) {}

  EngineChoice first_choice() {
    const std::optional<Transform> start = request_.length ? forced(*request_.length) : unforced();
    if (!start) return too_small_or_too_large();
    Ladder ladder = ladder_from(*start);
    if (request_.kind == EngineKind::kAuto && start->method == Method::kFused) add_longer(ladder, Method::kCufft);
    return {card_, ladder, take_notes()};
  }

  /// Takes from `first` the rungs that the second choice needs for itself.
  EngineChoice second_choice(EngineChoice& first) {
    const Method taken = first.ladder.front().method;
    const Method other = taken == Method::kFused ? Method::kCufft : Method::kFused;
    std::erase_if(first.ladder, [&](const Transform& rung) { return rung.method != taken; });
    if (!safe(other).empty()) return {card_, ladder_from(tuner_.fastest(other, safe(other))), take_notes()};

    std::array<Ladder, 2> ladders;
    for (std::size_t rung = 0; rung < first.ladder.size(); ++rung) ladders.at(rung % 2).push_back(first.ladder[rung]);
    if (ladders[1].empty()) {
      if (time_on_cpu(p_, p_) <= kLongestOnCpu) return {{}, {}, "The CPU gives the second opinion."};
      throw std::invalid_argument(
          fmt::format("a double-check needs two transforms that hold M{}, and there is one", p_));
    }
    first.ladder = ladders[0];
    return {card_, ladders[1],
            fmt::format("Only the {} engine holds M{}, so the second opinion comes from another of its lengths.",
                        method_name(taken), p_)};
  }

 private:
  [[nodiscard]] Lengths safe(Method method) const { return method == Method::kFused ? fused_ : cufft_; }

  /// A length that cannot hold p is left for make_engine to refuse, with its reason.
  Transform forced(std::uint32_t length) {
    Method method = request_.kind == EngineKind::kFused ? Method::kFused : Method::kCufft;
    if (request_.kind == EngineKind::kAuto && !fused_.empty() && length <= fused_.back()) {
      const std::vector<std::uint32_t> all = door_.lengths(card_, Method::kFused);
      const std::uint32_t next = *std::ranges::lower_bound(all, length);
      if (next != length) {
        notes_.push_back(fmt::format("The length {} is rounded up to the fused engine's {}.", length_text(length),
                                     length_text(next)));
      }
      method = Method::kFused;
      length = next;
    }
    if (!std::ranges::binary_search(safe(method), length)) return tuner_.at_length(method, length);
    return tuner_.fastest(method, {&length, 1});
  }

  std::optional<Transform> unforced() {
    const bool automatic = request_.kind == EngineKind::kAuto;
    const bool on_fused = request_.kind == EngineKind::kFused || (automatic && !fused_.empty());
    const Method method = on_fused ? Method::kFused : Method::kCufft;
    if (safe(method).empty() || (automatic && time_on_cpu(p_, 1) < kLeastOnCard)) return std::nullopt;
    const std::optional<std::uint32_t> hint = request_.hint;
    if (hint && !on_fused && is_safe_for_cufft(*hint)) return tuner_.at_length(method, *hint);

    Transform start = tuner_.fastest(method, safe(method));
    if (automatic && on_fused) {
      // cuFFT is not worth the second that it takes to load and time, but -cufftbench may have found it faster.
      const std::optional<Timing> ours = tuner_.fastest_known(Method::kFused, {&start.length, 1});
      const std::optional<Timing> rival = tuner_.fastest_known(Method::kCufft, cufft_);
      if (ours && rival && rival->per_iteration < ours->per_iteration) start = rival->transform;
    }
    if (hint && *hint != start.length) {
      const std::string why = is_safe_for_cufft(*hint) ? "is only a hint" : fmt::format("is not safe for M{}", p_);
      notes_.push_back(
          fmt::format("The length {} {}, and {} replaces it.", length_text(*hint), why, length_text(start.length)));
    }
    return start;
  }

  [[nodiscard]] bool is_safe_for_cufft(std::uint32_t length) const {
    return !cufft_.empty() && length <= cufft_.back() && !door_.variants(card_, Method::kCufft, length).empty() &&
           p_ <= door_.largest_safe_exponent(Method::kCufft, length);
  }

  [[nodiscard]] Ladder ladder_from(const Transform& start) const {
    Ladder ladder{start};
    add_longer(ladder, start.method);
    return ladder;
  }

  /// Leaves out the lengths that are known to be slower than a longer one.
  void add_longer(Ladder& ladder, Method method) const {
    for (Lengths rest = safe(method); !rest.empty(); rest = rest.subspan(1)) {
      if (rest.front() <= ladder.back().length) continue;
      const bool timed = tuner_.fastest_known(method, rest.first(1)).has_value();
      const std::optional<Timing> best = timed ? tuner_.fastest_known(method, rest) : std::nullopt;
      ladder.push_back(best ? best->transform : Transform{method, rest.front()});
    }
  }

  [[nodiscard]] EngineChoice too_small_or_too_large() const {
    // Judged by the whole test: a few iterations of an exponent that is too large for the card are not small work.
    if (time_on_cpu(p_, p_) <= kLongestOnCpu) {
      return {{}, {}, fmt::format("M{} is too small for the GPU engine, so the CPU does the work.", p_)};
    }
    throw std::invalid_argument(
        request_.kind == EngineKind::kFused
            ? fmt::format("the fused engine has no transform length for M{}; try --engine cufft", p_)
            : fmt::format("M{} is too large for any transform length on {}", p_, card_.name));
  }

  std::string take_notes() {
    std::string text;
    for (const auto& sentences : {tuner_.take_notes(), std::exchange(notes_, {})}) {
      for (const std::string& sentence : sentences) text += (text.empty() ? "" : " ") + sentence;
    }
    return text;
  }

  const EngineRequest& request_;
  Exponent p_;
  gpu::Card card_;
  const GpuDoor& door_;
  std::vector<std::uint32_t> fused_;
  std::vector<std::uint32_t> cufft_;
  Tuner tuner_;
  std::vector<std::string> notes_;
};

CardChoice choose_without_card(const EngineRequest& request, bool short_work, const DeviceError& reason) {
  if (request.device != 0) {
    throw std::invalid_argument(fmt::format("there is no device {}: {}", request.device, reason.what()));
  }
  if (request.kind != EngineKind::kAuto) throw DeviceError(fmt::format("no usable GPU: {}", reason.what()));
  if (!short_work) {
    throw DeviceError(
        fmt::format("no usable GPU: {} (this is long work for the CPU; --engine cpu runs it there)", reason.what()));
  }
  set_cpu_worker(kept_card().empty());
  return {{}, fmt::format("No usable GPU ({}), so the CPU does the work.", reason.what())};
}

/// The second choice is left on the CPU unless `both` are wanted.
std::array<EngineChoice, 2> choose(const EngineRequest& request, Exponent p, std::uint64_t iterations, bool both,
                                   const GpuDoor& door) {
  const auto [card, note] = choose_card_or_cpu(request, time_on_cpu(p, iterations), door);
  if (request.kind == EngineKind::kCpu && request.length) {
    return {EngineChoice{{}, {}, "The CPU engine has no transform length, so -f has no effect."}};
  }
  if (!card) return {EngineChoice{{}, {}, note}};
  Chooser chooser(request, p, iterations, *card, door);
  std::array<EngineChoice, 2> choices{chooser.first_choice()};
  if (both && !choices[0].ladder.empty()) choices[1] = chooser.second_choice(choices[0]);
  return choices;
}

}  // namespace

gpu::Card choose_card(int device, const GpuDoor& door) {
  set_cpu_worker(false);
  const DeviceWatch watch;
  const std::vector<gpu::Card> cards = door.cards();
  // When a card drops off, those after it may move up a number.
  const std::string kept = kept_card();
  const auto card = kept.empty() ? std::ranges::find(cards, device, &gpu::Card::index)
                                 : std::ranges::find(cards, kept, &gpu::Card::uuid);
  if (card != cards.end()) {
    keep_to_card(card->uuid);
    enter_card(card->uuid);
    return *card;
  }
  if (!kept.empty()) throw DeviceError(fmt::format("the card {} is gone", kept));
  if (device >= 0 && device < cards.back().index) throw DeviceError(fmt::format("device {} does not answer", device));
  throw std::invalid_argument(fmt::format(
      "there is no device {}: they are numbered from 0, and the last that answers is {}", device, cards.back().index));
}

CardChoice choose_card_or_cpu(const EngineRequest& request, Seconds time_on_cpu, const GpuDoor& door) {
  if (request.kind == EngineKind::kCpu) {
    set_cpu_worker(true);
    return {};
  }
  try {
    return {choose_card(request.device, door)};
  } catch (const DeviceError& reason) {
    return choose_without_card(request, time_on_cpu <= kLongestOnCpu, reason);
  }
}

EngineChoice choose_engine(const EngineRequest& request, Exponent p, std::uint64_t iterations, const GpuDoor& door) {
  return choose(request, p, iterations, false, door)[0];
}

std::array<EngineChoice, 2> choose_two_engines(const EngineRequest& request, Exponent p, std::uint64_t iterations,
                                               const GpuDoor& door) {
  return choose(request, p, iterations, true, door);
}

}  // namespace lehmer
