// Puts the shift on at each load, and takes it off at each read.
#include "math/lucas_sequence.hpp"

#include "engine/mersenne.hpp"

namespace lehmer {

Exponent doubled_shift(Exponent shift, std::int64_t doublings, Exponent p) {
  mpz_class factor = 2;
  mpz_powm(factor.get_mpz_t(), factor.get_mpz_t(), mpz_class(doublings).get_mpz_t(), mpz_class(p).get_mpz_t());
  return static_cast<Exponent>(factor.get_ui() * shift % p);
}

void LucasSequence::load(std::uint64_t iteration, Exponent shift, const mpz_class& s, const mpz_class* u) {
  iteration_ = iteration;
  shift_ = shift;
  write(s_, s);
  if (u != nullptr) write(u_, *u);
}

void LucasSequence::advance(std::uint64_t count) {
  if (count == 0) return;
  if (u_) {
    engine_.get().square_lucas_with_product(*s_, *u_, count, rotation());
  } else {
    engine_.get().square_lucas(*s_, count, rotation());
  }
  iteration_ += count;
}

bool LucasSequence::change_length(LengthChange change) {
  const bool changed = engine_.choose_length(change);
  if (changed) release();
  return changed;
}

void LucasSequence::release() {
  u_.reset();
  s_.reset();
  engine_.release();
}

Exponent LucasSequence::rotation() const { return doubled_shift(shift_, static_cast<std::int64_t>(iteration_), p_); }

std::future<mpz_class> LucasSequence::read(const Residue& x) {
  return std::async(std::launch::deferred, [value = engine_.get().read(x), back = p_ - rotation(), p = p_]() mutable {
    return times_power_of_two(value.get(), back, p);
  });
}

void LucasSequence::write(std::unique_ptr<Residue>& x, const mpz_class& value) {
  if (!x) x = engine_.get().new_residue();
  engine_.get().load(*x, times_power_of_two(value, rotation(), p_));
}

}  // namespace lehmer
