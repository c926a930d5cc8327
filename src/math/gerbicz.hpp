// Squarings under Gerbicz's check, which lets an error through about once in 2^p.
//
// A stretch goes from a checked x(0) to x(n), in blocks of L squarings. With d the product of x(0), x(L), ... up to the
// start of the last block, and y the residue at that block's end,
//
//   x(0) * d^(2^L) = d * y.
//
// y is made from the x(n) that the host has read, loaded again and squared on to the end of its block. So the check
// covers every squaring and the read-back, at any n, and a checked state is that one residue. The host seals it with a
// remainder before it loads it, which guards it in the host's memory from then on.
#pragma once

#include <cstdint>
#include <future>
#include <memory>

#include "math/engine_job.hpp"

namespace lehmer {

/// The name of the residue in a state.
inline constexpr const char* kSquared = "x";
inline constexpr const char* kGerbiczText = "Gerbicz checks cover every iteration.";

/// Sets a value, and its seal beside it.
void seal(Values& values, const std::string& name, mpz_class value);
/// Throws Fault unless the value is a residue other than 0 that fits its seal.
void check_sealed(const Snapshot& state, const std::string& name, Exponent p);

/// PrimeNet's error fields, with the count of failed Gerbicz checks.
void add_gerbicz_fields(Result& result, const FaultCounts& faults);

/// Squares a state's kSquared, and keeps its other values.
class CheckedSquaring : public Computation {
 public:
  /// The squarings will end at iteration `last`.
  CheckedSquaring(Engine& engine, const Snapshot& state, std::uint64_t last);

  void advance(std::uint64_t count) override;
  /// Ends the stretch. It waits for the queue, since the check starts from what the host reads.
  [[nodiscard]] std::future<Snapshot> snapshot() override;

  [[nodiscard]] std::uint64_t iteration() const { return state_.iteration; }
  /// The residue, which only the next snapshot vouches for.
  [[nodiscard]] std::future<mpz_class> peek() { return engine_.read(*x_); }

 private:
  void begin_stretch(std::uint64_t likely_length);

  Engine& engine_;
  Snapshot state_;  ///< Without the residue.
  std::uint64_t last_;
  std::unique_ptr<Residue> x_ = engine_.new_residue();
  std::unique_ptr<Residue> product_ = engine_.new_residue();
  std::unique_ptr<Residue> reloaded_ = engine_.new_residue();
  std::unique_ptr<Spectrum> origin_ = engine_.new_spectrum();
  std::unique_ptr<Spectrum> factor_ = engine_.new_spectrum();
  std::uint64_t block_ = 1;
  std::uint64_t done_ = 0;  ///< In this stretch.
};

}  // namespace lehmer
