// Measures round-off and fits its tail, to find the largest exponent that each length can test.
//
//   roundoff fused|cufft MILLISECONDS [LENGTH...]     Prints cuda/limits/<engine>.inc, or its rows for some lengths.
//
// The largest round-off of an iteration is a maximum over many words, so it follows a Gumbel law, whose place and scale
// come from the mean and the deviation of a sample. The law's tail is exponential, and that of the errors is nearer a
// Gaussian's, so the extrapolation errs on the safe side. One more bit a word makes every error four times as large.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>

#include "gpu.hpp"
#include "main.hpp"
#include "timing.hpp"
#include "work/policy.hpp"

namespace lehmer::bench {
namespace {

const double kRetryAbove = RunPolicy().roundoff_limit;
constexpr double kTestsPerRetry = 100;
constexpr int kFewestSamples = 48;
constexpr std::size_t kVariants = 3;  ///< The worst of the likeliest ones counts, and of the oldest card's.

struct Fit {
  double bits;  ///< At which the limit is just met.
  double mean;
  double scale;
  double peak;
  int samples;
};

Fit fit(Engine& engine, double milliseconds) {
  const auto x = dense_residue(engine);
  static_cast<void>(engine.sync());
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double, std::milli>(milliseconds);
  double sum = 0;
  double squares = 0;
  Fit found{};
  for (; found.samples < kFewestSamples || std::chrono::steady_clock::now() < end; ++found.samples) {
    engine.square_lucas(*x, 1, 0);
    const double roundoff = engine.sync().max_roundoff;
    sum += roundoff;
    squares += roundoff * roundoff;
    found.peak = std::max(found.peak, roundoff);
  }
  found.mean = sum / found.samples;
  found.scale = std::sqrt(6 * (squares / found.samples - found.mean * found.mean)) / std::numbers::pi;
  // A small sample may understate the scale. Large ones put it near mean / (1.45 ln N) at every length.
  found.scale = std::max(found.scale, found.mean / (1.45 * std::log(engine.length())));
  const double rarity = std::log(kTestsPerRetry * engine.exponent()) - std::numbers::egamma;
  const double worst = found.mean + rarity * found.scale;
  found.bits = static_cast<double>(engine.exponent()) / engine.length() + std::log2(kRetryAbove / worst) / 2;
  return found;
}

void print_limit(const gpu::Card& card, gpu::Method method, std::uint32_t length, double milliseconds) {
  // A little under the present limit, where no error comes near 1/2 and folds back.
  const Exponent p = (gpu::largest_safe_exponent(method, length) - length / 4 - 1) | 1;
  std::vector<std::string> variants = gpu::variants(card, method, length);
  variants.resize(std::min(variants.size(), kVariants));
  std::vector<Fit> fits;
  fits.reserve(variants.size() + 1);
  const gpu::Card oldest = gpu::as_oldest_card(card);
  if (method == gpu::Method::kFused && !gpu::variants(oldest, method, length).empty()) {
    fits.push_back(fit(*gpu::make_engine(oldest, method, p, length), milliseconds));
  }
  for (const auto& variant : variants)
    fits.push_back(fit(*gpu::make_engine(card, method, p, length, variant), milliseconds));
  const Fit worst = std::ranges::min(fits, {}, &Fit::bits);
  fmt::print("{{{}, {:.3f}}},  // at {:.3f}: mean {:.3f}, scale {:.4f}, peak {:.3f} of {}\n", length, worst.bits,
             static_cast<double>(p) / length, worst.mean, worst.scale, worst.peak, worst.samples);
  std::fflush(stdout);
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || (arguments[0] != "fused" && arguments[0] != "cufft")) {
    throw std::invalid_argument("usage: roundoff fused|cufft MILLISECONDS [LENGTH...]");
  }
  const gpu::Card card = gpu::cards().front();
  const gpu::Method method = arguments[0] == "fused" ? gpu::Method::kFused : gpu::Method::kCufft;
  std::vector<std::uint32_t> lengths;
  for (std::size_t i = 2; i < arguments.size(); ++i) lengths.push_back(std::stoul(arguments[i]));
  if (lengths.empty()) lengths = gpu::lengths(card, method);
  fmt::print("// Written by bench/roundoff on an {}: {{length, safe bits a word}}, and the sample behind it.\n",
             card.name);
  for (const std::uint32_t length : lengths) print_limit(card, method, length, std::stod(arguments[1]));
  return true;
}

}  // namespace lehmer::bench
