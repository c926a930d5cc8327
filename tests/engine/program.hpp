// A test of an engine is a small program. Each step is given twice: as a call of the engine, and as its equation on
// plain integers. The program runs both ways, and every value that it reads must agree.
//
// No read is collected before the program's end, so each is followed by more work, and outlives its engine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "ring.hpp"
#include "subjects.hpp"

namespace lehmer::test {

enum Register { kX, kY, kZ, kRegisters };
enum Transform { kS, kT, kTransforms };

/// Whether a caller would trust the results of the operations that this sync covers.
[[nodiscard]] inline bool is_healthy(const Health& health) {
  return !health.invalid && !health.checksum_mismatch && health.max_roundoff < 0.4;
}

/// The steps are the operations of Engine, by the same names.
class Program {
 public:
  explicit Program(const Subject& subject) : ring(subject.p), subject_(subject) {}

  Program& load(Register x, const mpz_class& value);
  Program& read(Register x);
  Program& square(Register x, std::uint64_t count);
  Program& square_lucas(Register x, std::uint64_t count, Exponent shift);
  Program& square_lucas_with_product(Register s, Register u, std::uint64_t count, Exponent shift);
  Program& square_and_triple(Register x, const std::vector<bool>& bits);
  Program& prepare(Transform s, Register y);
  Program& multiply(Register x, Transform s);
  Program& prepare_and_multiply(Transform kept, Register x, Transform s);
  Program& multiply_by_difference(Register x, Transform s, Transform t);
  Program& copy(Register x, Register y);
  Program& add(Register x, Register y);
  Program& subtract(Register x, Register y);
  Program& sync();

  Program& load_random(Register x) { return load(x, ring.random_value()); }

  /// Checks the subject against plain integers.
  void check() const;
  /// For programs of many products: as check(), but a large subject is held against the cufft engine at another length.
  void check_long() const;

  Ring ring;

 private:
  struct OnEngine;
  struct OnIntegers;
  struct Step {
    std::string text;
    std::function<void(OnEngine&)> call;
    std::function<void(OnIntegers&)> equation;
  };

  Program& append(Step step);
  [[nodiscard]] std::vector<mpz_class> run_on(const Subject& subject) const;
  void compare_with(const std::vector<mpz_class>& expected) const;

  Subject subject_;
  std::vector<Step> steps_;
  std::vector<std::size_t> reads_;  ///< The indices of the steps that read.
};

}  // namespace lehmer::test
