// The main of every test executable, compiled once, and what catch.hpp declares.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <random>

#include "engine/bits.hpp"

std::string Catch::StringMaker<mpz_class>::convert(const mpz_class& value) {
  const std::size_t bits = lehmer::bit_length(value);
  if (bits <= 128) return value.get_str();
  const mpz_class top = value >> (bits - 64);
  return fmt::format("0x{}...{:016x} ({} bits)", top.get_str(16), value.get_ui(), bits);
}

namespace lehmer::test {

std::uint32_t seed() {
  static const std::uint32_t chosen = [] {
    const char* const given = std::getenv("LEHMER_TEST_SEED");
    const auto value = static_cast<std::uint32_t>(given != nullptr ? std::stoul(given) : std::random_device()());
    fmt::print("LEHMER_TEST_SEED={}\n", value);
    std::fflush(stdout);
    return value;
  }();
  return chosen;
}

void skip_all(const std::string& reason) {
  constexpr int kSkipped = 77;
  fmt::print("skipped: {}\n", reason);
  std::fflush(stdout);
  std::_Exit(kSkipped);
}

}  // namespace lehmer::test

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 catches what the tests throw.
int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
