// Times plans of the fused engine, and checks each against the cufft engine. The ladder is chosen from its output.
//
//   plans MILLISECONDS PATTERN...     Each pattern is a regular expression for "<length>K <plan>", such as '4096K .*c'.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <regex>

#include "common/words.hpp"
#include "engine/mersenne.hpp"
#include "fused/fused_transform.hpp"
#include "main.hpp"
#include "timing.hpp"

namespace lehmer::bench {
namespace {

/// Tells whether all were right.
bool time_plans(double milliseconds, const std::vector<std::regex>& patterns) {
  const gpu::Card card = gpu::cards().front();
  Exponent checked = 0;
  std::uint64_t expected = 0;
  bool all_right = true;
  for (const gpu::fused::Plan& plan : gpu::fused::plans_for(card)) {
    const std::string label = fmt::format("{}K {}", plan.length() / 1024.0, plan.name());
    if (std::ranges::none_of(patterns, [&](const auto& pattern) { return std::regex_match(label, pattern); })) continue;
    // One exponent serves every length up to the next power of two, and one length of cuFFT checks them all.
    const std::uint32_t ceiling = std::bit_ceil(plan.length());
    const Exponent p = ceiling * gpu::kMinBitsPerWord + ceiling / 3 * 2 + 1;
    if (p != checked) {
      const auto other = gpu::make_engine(card, gpu::Method::kCufft, p, ceiling);
      expected = res64(other->read(*dense_residue(*other)).get());
      checked = p;
    }
    const auto engine = gpu::fused::make_engine(card, plan, p);
    const auto x = dense_residue(*engine);
    const bool right = res64(engine->read(*x).get()) == expected;
    all_right = all_right && right;
    fmt::print("{:<32} {:8.2f} us{}\n", label, microseconds_per_iteration(*engine, *x, milliseconds),
               right ? "" : " WRONG");
    std::fflush(stdout);
  }
  return all_right;
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) throw std::invalid_argument("usage: plans MILLISECONDS PATTERN...");
  return time_plans(std::stod(arguments[0]), {arguments.begin() + 1, arguments.end()});
}

}  // namespace lehmer::bench
