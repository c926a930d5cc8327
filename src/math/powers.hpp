// Powers on an engine, by squaring from the top bit down.
#pragma once

#include <cstdint>
#include <memory>

#include "engine/bits.hpp"
#include "engine/engine.hpp"

namespace lehmer {

/// It costs only a squaring for each bit of the exponent.
[[nodiscard]] inline std::unique_ptr<Residue> power_of_three(Engine& engine, const mpz_class& exponent) {
  std::unique_ptr<Residue> x = engine.new_residue();
  engine.load(*x, 1);
  engine.square_and_triple(*x, bits_below(exponent, bit_length(exponent), bit_length(exponent)));
  return x;
}

/// x = base^exponent, where x has already come as far as the bit `top`: it is base^(exponent >> top).
inline void finish_power(Engine& engine, Residue& x, const Spectrum& base, const mpz_class& exponent,
                         std::uint64_t top) {
  std::uint64_t squarings = 0;
  for (const bool bit : bits_below(exponent, top, top)) {
    ++squarings;
    if (!bit) continue;
    engine.square(x, squarings);
    engine.multiply(x, base);
    squarings = 0;
  }
  if (squarings > 0) engine.square(x, squarings);
}

/// x = x^exponent, with `scratch` overwritten.
inline void raise(Engine& engine, Residue& x, const mpz_class& exponent, Spectrum& scratch) {
  if (exponent == 0) return engine.load(x, 1);
  engine.prepare(scratch, x);
  finish_power(engine, x, scratch, exponent, bit_length(exponent) - 1);
}

}  // namespace lehmer
