// Deliberate corruption of a computation, for `--inject-fault` and the tests.
//
// An engine is armed with one fault, and injects it into the next operation that has the fault's site.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

namespace lehmer {

enum class FaultSite : std::uint8_t {
  kInputWord,        ///< A word of an operand, before the operation reads it.
  kSpectrumValue,    ///< A value between the forward and the inverse transform.
  kRoundedWord,      ///< A word of the product, which is rounded to the wrong integer.
  kCarry,            ///< A carry between two thread blocks.
  kOutputWord,       ///< A word of the result, after carry propagation.
  kParameters,       ///< An iteration's parameters on the device.
  kCachedSpectrum,   ///< A forward transform that is stored for later multiplications.
  kTable,            ///< A precomputed table on the device: weights, or the primes of a sieve.
  kImportedResidue,  ///< A value in transfer to the device.
  kExportedResidue,  ///< A value in transfer to the host.
  kSkippedLaunch,    ///< A kernel launch does not run.
  kRepeatedLaunch,   ///< A kernel launch runs twice.
};

/// The names that `--inject-fault` takes, indexed by FaultSite.
inline constexpr std::array<std::string_view, 12> kFaultSiteNames{
    "input",           "spectrum", "rounding", "carry",  "output", "parameters",
    "cached-spectrum", "table",    "import",   "export", "skip",   "repeat"};

[[nodiscard]] constexpr std::string_view get_site_name(FaultSite site) {
  return kFaultSiteNames.at(static_cast<std::size_t>(site));
}

struct FaultInjection {
  FaultSite site = FaultSite::kInputWord;
  std::uint64_t seed = 0;  ///< Selects the value and the bit.
  /// Called once, by the thread that drives the engine, when the fault is injected.
  std::function<void()> on_injected = [] {};
};

/// The fault that an engine is armed with, if any.
class FaultInjector {
 public:
  void arm(FaultInjection injection) { pending_ = std::move(injection); }
  [[nodiscard]] bool is_armed() const { return pending_.has_value(); }

  /// If armed for `site`: disarms, and returns 64 pseudorandom bits with which the caller must inject the fault.
  [[nodiscard]] std::optional<std::uint64_t> take_fault(FaultSite site) {
    if (!pending_ || pending_->site != site) return std::nullopt;
    const FaultInjection injection = std::move(*pending_);
    pending_.reset();
    injection.on_injected();
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const std::uint64_t product = (injection.seed + 1) * kGoldenRatio;
    return (product ^ product >> 32) * kGoldenRatio >> 16 ^ product << 48;
  }

  /// How many times the caller must run its next launch: 1, or else 0 or 2 to inject a skipped or a repeated launch.
  [[nodiscard]] int take_launch_count() {
    if (take_fault(FaultSite::kSkippedLaunch)) return 0;
    return take_fault(FaultSite::kRepeatedLaunch) ? 2 : 1;
  }

 private:
  std::optional<FaultInjection> pending_;
};

}  // namespace lehmer
