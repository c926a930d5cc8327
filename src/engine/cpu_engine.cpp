// Every value is an integer from 0 to 2^p - 2, and a spectrum is only a copy of one. Products go through buffers that
// the engine keeps, so a loop allocates nothing beyond the workspace that GMP takes inside a large multiplication.
//
// A value's checksum is its residue modulo a 64-bit prime. Each operation has the form
// expression = quotient * (2^p - 1) + result, which is verified modulo that prime.
#include "engine/cpu_engine.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/checksum_modulus.hpp"
#include "engine/fault.hpp"
#include "engine/mersenne.hpp"

namespace lehmer {
namespace {

struct Value {
  mpz_class integer;
  std::uint64_t checksum = 0;
};

template <class Handle>
struct Stored final : Handle {
  mutable Value value;  ///< Fault injection corrupts constant operands too.
};

template <class Handle>
Value& get_value(const Handle& x) {
  return dynamic_cast<const Stored<Handle>&>(x).value;
}

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(Exponent p) : p_(p), modulus_checksum_(kHostChecksum.reduce_mersenne(p)) {}

  Exponent exponent() const override { return p_; }
  std::string_view name() const override { return "cpu"; }
  std::uint32_t length() const override { return 0; }

  std::unique_ptr<Residue> new_residue() override { return std::make_unique<Stored<Residue>>(); }
  std::unique_ptr<Spectrum> new_spectrum() override { return std::make_unique<Stored<Spectrum>>(); }

  void load(Residue& x, const mpz_class& value) override {
    assign(get_value(x), value, kHostChecksum.reduce(value));
    corrupt_at(FaultSite::kImportedResidue, get_value(x).integer);
  }

  std::future<mpz_class> read(const Residue& x) override {
    corrupt_at(FaultSite::kInputWord, get_value(x).integer);
    Value copy = get_value(x);
    corrupt_at(FaultSite::kExportedResidue, copy.integer);
    return std::async(std::launch::deferred, [copy = std::move(copy)]() mutable {
      require_checksum("the exported residue", kHostChecksum.reduce(copy.integer), copy.checksum);
      return std::move(copy.integer);
    });
  }

  void square(Residue& x, std::uint64_t count) override {
    for (Value& value = get_value(x); count > 0; --count) multiply_values(value, value);
  }

  void square_and_triple(Residue& x, const std::vector<bool>& bits) override {
    Value& value = get_value(x);
    for (const bool bit : bits) {
      multiply_values(value, value);
      if (bit) assign(value, value.integer * 3, kHostChecksum.multiply(value.checksum, 3));
    }
  }

  void square_lucas(Residue& x, std::uint64_t count, Exponent shift) override {
    for (Value& value = get_value(x); count > 0; --count) step_lucas(value, shift);
  }

  void square_lucas_with_product(Residue& s, Residue& u, std::uint64_t count, Exponent shift) override {
    for (; count > 0; --count) {
      multiply_values(get_value(u), get_value(s));
      step_lucas(get_value(s), shift);
    }
  }

  void prepare(Spectrum& s, const Residue& y) override { get_value(s) = get_value(y); }

  void multiply(Residue& x, const Spectrum& s) override {
    corrupt_at(FaultSite::kCachedSpectrum, get_value(s).integer);
    multiply_values(get_value(x), get_value(s));
  }

  void multiply_by_difference(Residue& x, const Spectrum& s, const Spectrum& t) override {
    corrupt_at(FaultSite::kCachedSpectrum, get_value(t).integer);
    operand_.integer = get_value(s).integer - get_value(t).integer;
    operand_.checksum = kHostChecksum.subtract(get_value(s).checksum, get_value(t).checksum);
    multiply_values(get_value(x), operand_);
  }

  void copy(Residue& x, const Residue& y) override { get_value(x) = get_value(y); }

  void add(Residue& x, const Residue& y) override {
    Value& sum = get_value(x);
    assign(sum, sum.integer + get_value(y).integer, kHostChecksum.add(sum.checksum, get_value(y).checksum));
  }

  void subtract(Residue& x, const Residue& y) override {
    Value& difference = get_value(x);
    assign(difference, difference.integer - get_value(y).integer,
           kHostChecksum.subtract(difference.checksum, get_value(y).checksum));
  }

  void inject_fault(FaultInjection injection) override { injector_.arm(std::move(injection)); }
  Health sync() override { return {.checksum_mismatch = std::exchange(checksum_mismatch_, false)}; }

 private:
  /// Flips one of the low p bits of x, if the engine is armed for `site`.
  void corrupt_at(FaultSite site, mpz_class& x) {
    if (const auto random = injector_.take_fault(site)) mpz_combit(x.get_mpz_t(), *random % p_);
  }

  /// wide_ = expression. gmpxx evaluates a single operation straight into it, with no temporary.
  template <class Expression>
  void assign(Value& x, const Expression& expression, std::uint64_t expected_checksum) {
    wide_ = expression;
    store_reduced(x, expected_checksum);
  }

  /// x = wide_ modulo 2^p - 1, where wide_ should have `expected_checksum`.
  void store_reduced(Value& x, std::uint64_t expected_checksum) {
    const std::uint64_t removed =
        reduce_with_checksum(wide_, p_, scratch_, kHostChecksum, modulus_checksum_,
                             [&](mpz_class& quotient) { corrupt_at(FaultSite::kCarry, quotient); });
    x.integer = wide_;
    corrupt_at(FaultSite::kOutputWord, x.integer);
    x.checksum = kHostChecksum.reduce(x.integer);
    if (kHostChecksum.add(x.checksum, removed) != expected_checksum) checksum_mismatch_ = true;
  }

  /// wide_ = x * y.
  void compute_product(Value& x, const Value& y) {
    corrupt_at(FaultSite::kInputWord, x.integer);
    if (injector_.take_fault(FaultSite::kSkippedLaunch)) {
      wide_ = x.integer;
      return;
    }
    if (injector_.take_fault(FaultSite::kRepeatedLaunch)) x.integer *= y.integer;
    wide_ = x.integer * y.integer;
    if (injector_.take_fault(FaultSite::kParameters)) wide_ *= 3;
    // A wrong value inside GMP's transform would change the whole product.
    if (const auto random = injector_.take_fault(FaultSite::kSpectrumValue))
      wide_ += mersenne(p_) / (3 + *random % 1000) + 1;
    corrupt_at(FaultSite::kRoundedWord, wide_);
  }

  void multiply_values(Value& x, const Value& y) {
    compute_product(x, y);
    store_reduced(x, kHostChecksum.multiply(x.checksum, y.checksum));
  }

  void step_lucas(Value& x, Exponent& shift) {
    shift = static_cast<Exponent>(2 * std::uint64_t{shift} % p_);
    operand_.integer = 0;
    mpz_setbit(operand_.integer.get_mpz_t(), shift + 1);
    corrupt_at(FaultSite::kParameters, operand_.integer);
    compute_product(x, x);
    wide_ -= operand_.integer;
    store_reduced(x, kHostChecksum.subtract(kHostChecksum.multiply(x.checksum, x.checksum),
                                            kHostChecksum.compute_power_of_two(shift + 1)));
  }

  Exponent p_;
  std::uint64_t modulus_checksum_;  ///< Of 2^p - 1.
  bool checksum_mismatch_ = false;
  FaultInjector injector_;
  mpz_class wide_;
  Value operand_;
  mpz_class scratch_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(Exponent p) {
  if (p < 2 || p > kMaxExponent) {
    throw std::invalid_argument(fmt::format("the exponent must be from 2 to {}, not {}", kMaxExponent, p));
  }
  return std::make_unique<CpuEngine>(p);
}

}  // namespace lehmer
