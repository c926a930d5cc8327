// The CPU engine in the part of a card that misbehaves on cue.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "engine/cpu_engine.hpp"
#include "job/job.hpp"

namespace lehmer::test {

/// What a script sees after each Lucas-Lehmer step or product, and may spoil.
struct Moment {
  std::uint64_t steps;  ///< Done by all engines of the source so far, repeated ones included.
  std::uint32_t length;
  Engine& engine;
  Residue& x;
  Residue* product;  ///< Null if there is none.
  Health& health;    ///< What the next sync will return.
};

/// Makes engines of the lengths 1K, 2K and so on up to `longest`.
class FlakyEngines final : public EngineSource {
 public:
  explicit FlakyEngines(Exponent p) : p_(p) {}

  [[nodiscard]] std::unique_ptr<Engine> make() override { return std::make_unique<Flaky>(*this); }
  bool lengthen() override {
    if (length_ >= longest) return false;
    length_ += 1024;
    return true;
  }
  bool shorten() override {
    if (length_ == 1024) return false;
    length_ -= 1024;
    return true;
  }

  std::function<void(const Moment&)> after_step = [](const Moment&) {};
  /// After each other operation that multiplies x. It counts as one step.
  std::function<void(const Moment&)> after_product = [](const Moment&) {};
  /// May throw OutOfMemory.
  std::function<void()> on_new_spectrum = [] {};
  /// May spoil a value on its way to the card.
  std::function<void(mpz_class&)> on_load = [](mpz_class&) {};
  /// May spoil a value on its way to the host.
  std::function<void(mpz_class&, Health&)> on_read = [](mpz_class&, Health&) {};
  std::uint32_t longest = 1024;
  std::uint64_t steps = 0;
  int reads = 0;

 private:
  class Flaky final : public Engine {
   public:
    explicit Flaky(FlakyEngines& source) : source_(source), length_(source.length_) {}

    [[nodiscard]] std::string_view name() const override { return "flaky"; }
    [[nodiscard]] std::uint32_t length() const override { return length_; }
    void inject_fault(FaultInjection injection) override { cpu_->inject_fault(std::move(injection)); }
    [[nodiscard]] Health sync() override {
      if (cpu_->sync().checksum_mismatch) health_.checksum_mismatch = true;
      return std::exchange(health_, {});
    }

    void square_lucas(Residue& x, std::uint64_t count, Exponent shift) override { step(x, nullptr, count, shift); }

    [[nodiscard]] std::future<mpz_class> read(const Residue& x) override {
      mpz_class value = cpu_->read(x).get();
      ++source_.reads;
      source_.on_read(value, health_);
      return std::async(std::launch::deferred, [value] { return value; });
    }

    [[nodiscard]] Exponent exponent() const override { return cpu_->exponent(); }
    [[nodiscard]] std::unique_ptr<Residue> new_residue() override { return cpu_->new_residue(); }
    [[nodiscard]] std::unique_ptr<Spectrum> new_spectrum() override {
      source_.on_new_spectrum();
      return cpu_->new_spectrum();
    }
    void load(Residue& x, const mpz_class& value) override {
      mpz_class sent = value;
      source_.on_load(sent);
      cpu_->load(x, sent);
    }
    void square(Residue& x, std::uint64_t count) override { cpu_->square(x, count); }
    void square_lucas_with_product(Residue& s, Residue& u, std::uint64_t count, Exponent shift) override {
      step(s, &u, count, shift);
    }
    void square_and_triple(Residue& x, const std::vector<bool>& bits) override {
      cpu_->square_and_triple(x, bits);
      multiplied(x);
    }
    void prepare(Spectrum& s, const Residue& y) override { cpu_->prepare(s, y); }
    void multiply(Residue& x, const Spectrum& s) override {
      cpu_->multiply(x, s);
      multiplied(x);
    }
    void multiply_by_difference(Residue& x, const Spectrum& s, const Spectrum& t) override {
      cpu_->multiply_by_difference(x, s, t);
      multiplied(x);
    }
    void copy(Residue& x, const Residue& y) override { cpu_->copy(x, y); }
    void add(Residue& x, const Residue& y) override { cpu_->add(x, y); }
    void subtract(Residue& x, const Residue& y) override { cpu_->subtract(x, y); }

   private:
    void multiplied(Residue& x) { source_.after_product({++source_.steps, length_, *cpu_, x, nullptr, health_}); }

    void step(Residue& x, Residue* u, std::uint64_t count, Exponent shift) {
      for (; count > 0; --count, shift = 2 * shift % exponent()) {
        if (u != nullptr) {
          cpu_->square_lucas_with_product(x, *u, 1, shift);
        } else {
          cpu_->square_lucas(x, 1, shift);
        }
        source_.after_step({++source_.steps, length_, *cpu_, x, u, health_});
      }
    }

    FlakyEngines& source_;
    std::uint32_t length_;
    std::unique_ptr<Engine> cpu_ = make_cpu_engine(source_.p_);
    Health health_;
  };

  Exponent p_;
  std::uint32_t length_ = 1024;
};

/// s(iterations) by the definition, with no engine and no shift.
inline mpz_class lucas_residue(Exponent p, std::uint64_t iterations) {
  const mpz_class n = (mpz_class(1) << p) - 1;
  mpz_class s = 4 % n;
  for (; iterations > 0; --iterations) s = (s * s + n - 2) % n;
  return s;
}

}  // namespace lehmer::test
