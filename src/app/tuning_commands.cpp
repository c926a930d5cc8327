// Both modes go through the lengths from the longest down, so that each row can say at once whether a longer length
// beats it. Whatever ends a run, the times so far are saved.
#include "app/tuning_commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "app/tuning_race.hpp"
#include "app/tuning_timer.hpp"
#include "job/notation.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using gpu::Method;

constexpr std::uint32_t kOnlyUsefulLengths = 1;
constexpr std::uint32_t kQuiet = 8;
/// A length is timed a little below its limit, where its round-off is a test's and still surely in bounds.
constexpr double kShareOfLimit = 0.99;

double microseconds(Seconds time) { return time.count() * 1e6; }

/// CUDALucas runs multiples of 1024 words with no prime factor above 7.
bool suits_cudalucas(std::uint32_t length) {
  if (length % kWordsPerK != 0) return false;
  for (const std::uint32_t prime : {2, 3, 5, 7}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

/// Sees timings from the longest length down.
class Frontier {
 public:
  /// The longer length that is at least as fast, if any.
  std::optional<std::uint32_t> beaten_by(const Timing& timing) {
    if (timing.per_iteration >= best_.per_iteration) return best_.transform.length;
    best_ = timing;
    return std::nullopt;
  }

 private:
  Timing best_{{}, Seconds::max()};
};

gpu::Card card_for(const TuningCommand& command, const GpuDoor& door) {
  if (command.first_k > command.last_k) {
    throw std::invalid_argument(
        fmt::format("the first length, {}K, is above the last, {}K", command.first_k, command.last_k));
  }
  if (command.passes == 0) throw std::invalid_argument("the number of passes must be at least 1");
  if (command.engine.kind == EngineKind::kCpu) throw std::invalid_argument("the CPU engine has no lengths to time");
  return choose_card(command.engine.device, door);
}

class LengthBenchmark {
 public:
  LengthBenchmark(const TuningCommand& command, const RunContext& context, const GpuDoor& door)
      : command_(command),
        context_(context),
        door_(door),
        card_(card_for(command, door)),
        file_(command.engine.folder, card_) {}

  void time_lengths() {
    std::vector<std::pair<Method, std::vector<std::uint32_t>>> work;
    if (command_.engine.kind != EngineKind::kCufft) work.emplace_back(Method::kFused, in_range(Method::kFused));
    if (command_.engine.kind != EngineKind::kFused) work.emplace_back(Method::kCufft, in_range(Method::kCufft));
    begin(std::ranges::any_of(work, [](const auto& part) { return !part.second.empty(); }));
    saving([&] {
      for (const auto& [method, lengths] : work) {
        Frontier frontier;
        for (const std::uint32_t length : lengths) {
          const std::optional<Timing> best = fastest(likely_variants(card_, method, length, door_), false);
          if (!best) continue;
          const std::optional<std::uint32_t> longer = frontier.beaten_by(*best);
          show(*best, longer ? fmt::format("skipped: slower than {}", length_text(*longer)) : "");
        }
      }
      if (!context_.stop) news_.listed = list_for_cudalucas();
    });
  }

  void time_variants() {
    if (command_.engine.kind == EngineKind::kCufft) {
      throw std::invalid_argument("the cufft engine has no variants to time; -cufftbench times its lengths");
    }
    std::vector<std::uint32_t> lengths = in_range(Method::kFused);
    begin(!lengths.empty());
    if ((command_.mode & kOnlyUsefulLengths) != 0) drop_beaten(lengths);
    saving([&] {
      for (const std::uint32_t length : lengths) {
        std::vector<Transform> all;
        for (const auto& variant : door_.variants(card_, Method::kFused, length)) {
          all.push_back({Method::kFused, length, variant});
        }
        if (const auto best = fastest(all, (command_.mode & kQuiet) == 0)) show(*best, "best");
      }
    });
  }

 private:
  /// The longest first.
  [[nodiscard]] std::vector<std::uint32_t> in_range(Method method) const {
    std::vector<std::uint32_t> lengths = door_.lengths(card_, method);
    std::erase_if(lengths, [&](std::uint32_t length) {
      const double k = static_cast<double>(length) / kWordsPerK;
      return k < command_.first_k || k > command_.last_k;
    });
    std::ranges::reverse(lengths);
    return lengths;
  }

  void drop_beaten(std::vector<std::uint32_t>& lengths) const {
    const Tuning known = file_.read();
    Frontier frontier;
    std::erase_if(lengths, [&](std::uint32_t length) {
      const std::optional<Timing> timing = best_timing(known, card_, Method::kFused, length, door_);
      return timing && frontier.beaten_by(*timing);
    });
  }

  void begin(bool has_lengths) const {
    if (!has_lengths) {
      throw std::invalid_argument(
          fmt::format("there is no length to time from {}K to {}K", command_.first_k, command_.last_k));
    }
    // A file that cannot be written is better found before the work than after it.
    file_.require_writable();
    context_.observer.note(fmt::format("Device {}: {}.", card_.index, card_.name));
    context_.observer.note("engine   length     max exp    us/iter  variant");
  }

  void save() const {
    if (!news_.timings.empty() && !shared_) file_.add(news_);
  }

  void saving(const auto& work) {
    try {
      work();
    } catch (const DeviceError&) {
      save();
      throw;
    }
    save();
    context_.observer.note(shared_ ? "The card had other work meanwhile, so these times are not saved."
                                   : fmt::format("{}\"{}\" has {} new timings.", context_.stop ? "Stopped. " : "",
                                                 file_.path().string(), news_.timings.size()));
    if (failures_ > 0) throw DeviceError(fmt::format("{} of the transforms failed on this card", failures_));
  }

  /// Times and records each. None if all failed, or a signal came before the last.
  std::optional<Timing> fastest(const std::vector<Transform>& transforms, bool show_each) {
    std::optional<Timing> best;
    for (const Transform& transform : transforms) {
      if (context_.stop) return std::nullopt;
      const std::optional<Seconds> time = measure(transform);
      if (!time) continue;
      const Timing timing{transform, *time};
      news_.record(timing);
      if (show_each) show(timing, "");
      if (!best || *time < best->per_iteration) best = timing;
    }
    return best;
  }

  std::optional<Seconds> measure(const Transform& transform) {
    const Exponent p = static_cast<Exponent>(kShareOfLimit * limit_of(transform)) | 1U;
    std::string reason = "its round-off is too high";
    try {
      const auto stopped = [&] { return context_.stop.load(); };
      const Measurement result = time_transform(card_, transform, p, command_.passes, door_, stopped);
      const DeviceWatch watch;
      shared_ = shared_ || door_.is_shared(card_);
      if (result.per_iteration) return result.per_iteration;
    } catch (const DeviceError& error) {
      // Before the first success this may be a length too long for the card's memory, and shorter ones follow.
      if (std::ranges::count(news_.timings, transform.method, [](auto& t) { return t.transform.method; }) > 0) throw;
      reason = error.what();
    }
    ++failures_;
    context_.observer.note(fmt::format("{:<6} {:>8}  {} failed: {}", method_name(transform.method),
                                       length_text(transform.length), transform.variant, reason));
    return std::nullopt;
  }

  [[nodiscard]] Exponent limit_of(const Transform& transform) const {
    return door_.largest_safe_exponent(transform.method, transform.length);
  }

  void show(const Timing& timing, const std::string& remark) const {
    const auto& [transform, time] = timing;
    context_.observer.note(fmt::format("{:<6} {:>8}  {:>10} {:>10.2f}  {}{}{}", method_name(transform.method),
                                       length_text(transform.length), limit_of(transform), microseconds(time),
                                       transform.variant, remark.empty() ? "" : "  ", remark));
    nlohmann::ordered_json row{{"engine", method_name(transform.method)},
                               {"fft-length", transform.length},
                               {"variant", transform.variant},
                               {"max-exponent", limit_of(transform)},
                               {"us-per-iteration", microseconds(time)}};
    if (!remark.empty()) row["remark"] = remark;
    context_.observer.result(row.dump());
  }

  [[nodiscard]] std::vector<ListedLength> list_for_cudalucas() const {
    std::vector<ListedLength> list;
    Frontier frontier;
    for (const Timing& timing : std::vector(news_.timings.rbegin(), news_.timings.rend())) {
      const Transform& transform = timing.transform;
      if (transform.method != Method::kCufft || !suits_cudalucas(transform.length)) continue;
      if (frontier.beaten_by(timing)) continue;
      list.push_back({transform.length, limit_of(transform), timing.per_iteration.count() * 1e3});
    }
    std::ranges::reverse(list);
    return list;
  }

  const TuningCommand& command_;
  const RunContext& context_;
  const GpuDoor& door_;
  gpu::Card card_;
  TuningFile file_;
  Tuning news_;
  int failures_ = 0;
  bool shared_ = false;
};

}  // namespace

void run_fft_bench(const TuningCommand& command, const RunContext& context, const GpuDoor& door) {
  LengthBenchmark(command, context, door).time_lengths();
}

void run_thread_bench(const TuningCommand& command, const RunContext& context, const GpuDoor& door) {
  TuningCommand range = command;
  if (range.first_k == 0) range.first_k = range.last_k;
  LengthBenchmark(range, context, door).time_variants();
}

}  // namespace lehmer
