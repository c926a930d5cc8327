// Checks and times each kernel of trial factoring on the first card, with all the checks that a job makes.
//
//   trial factors ROWS TABLE            Finds each "p factor" line of the table, among ROWS rows, by every kernel.
//   trial rates MILLISECONDS P LEVEL... Times every kernel that covers 2^LEVEL to 2^(LEVEL + 1), sieve included.
#include "trial/trial.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "main.hpp"
#include "math/trial_factoring.hpp"
#include "timing.hpp"

namespace lehmer::bench {
namespace {

/// Tells whether there were some, and all were found.
bool find_factors(trial::Engine& engine, std::uint64_t rows, const std::string& path) {
  bool all_found = true;
  for (const trial::ArithmeticFacts& facts : trial::kArithmetics) {
    int found = 0;
    int tried = 0;
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      Exponent p = 0;
      mpz_class q;
      if (!(std::istringstream(line) >> p >> q) || !facts.covers(trial::level_of(q))) continue;
      ++tried;
      if (trial::finds_factor(engine, facts.arithmetic, p, q, rows)) {
        ++found;
      } else {
        fmt::print("{} MISSED {}\n", facts.name, line);
      }
    }
    fmt::print("{} found {} of {}\n", facts.name, found, tried);
    all_found = all_found && tried > 0 && found == tried;
  }
  return all_found;
}

void time_kernels(trial::Engine& engine, double milliseconds, const TrialOrder& order) {
  require_trial_order(order);
  const std::vector<std::uint32_t> classes = trial::live_classes(order.p);
  const trial::Rows all = trial::rows_of(order);
  for (const trial::ArithmeticFacts& facts : trial::kArithmetics) {
    if (!facts.covers(order.from_bits)) continue;
    trial::Search search(engine, order, facts.arithmetic);
    // A unit of work is the same few million rows of every class.
    const trial::Rows rows{all.first, std::min(all.end, all.first + (1 << 22))};
    static_cast<void>(search.run(classes, rows));
    const auto tested = static_cast<double>(search.tested());
    const double microseconds = microseconds_each(milliseconds, 1, [&](std::uint64_t count) {
      for (; count > 0; --count) static_cast<void>(search.run(classes, rows));
    });
    const double share = static_cast<double>(rows.count()) / static_cast<double>(all.count());
    fmt::print("M{} {}-{} {:<9} {:6.0f} GHz-d/day, {:5.2f} candidates a nanosecond after the sieve\n", order.p,
               order.from_bits, order.to_bits, facts.name, ghz_days(order) * share * 86400e6 / microseconds,
               tested / microseconds / 1000);
  }
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3 || (arguments[0] != "factors" && arguments[0] != "rates")) {
    throw std::invalid_argument("usage: trial factors ROWS TABLE | trial rates MILLISECONDS P LEVEL...");
  }
  const auto engine = gpu::make_trial_engine(gpu::cards().front());
  if (arguments[0] == "factors") return find_factors(*engine, std::max(std::stoul(arguments[1]), 1UL), arguments[2]);
  for (const std::string& word : std::span(arguments).subspan(3)) {
    const int level = std::stoi(word);
    time_kernels(*engine, std::stod(arguments[1]), {static_cast<Exponent>(std::stoul(arguments[2])), level, level + 1});
  }
  return true;
}

}  // namespace lehmer::bench
