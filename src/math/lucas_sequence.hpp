// The sequence s(k+1) = s(k)^2 - 2 on one engine, and if asked the product u(k+1) = u(k) * s(k) beside it.
//
// The engine holds s(k) * 2^o(k), with o(k) = shift * 2^k mod p, so that runs with different shifts put different
// numbers through the transform, and a fault of the transform cannot give both the same wrong residue. It holds u(k)
// with the same rotation, since o(k) + o(k) = o(k+1).
#pragma once

#include <cstdint>
#include <future>
#include <memory>

#include "engine/engine.hpp"
#include "math/engine_job.hpp"

namespace lehmer {

/// shift * 2^doublings mod p, for a prime p. A negative count undoes doublings, unless p is 2.
[[nodiscard]] Exponent doubled_shift(Exponent shift, std::int64_t doublings, Exponent p);

class LucasSequence {
 public:
  LucasSequence(Exponent p, EngineSource& engines) : p_(p), engine_(engines) {}

  /// `shift` is that of s(0). With no `u`, there is no product.
  void load(std::uint64_t iteration, Exponent shift, const mpz_class& s, const mpz_class* u);
  void advance(std::uint64_t count);
  /// These two queue a read, with the shift undone.
  [[nodiscard]] std::future<mpz_class> read_term() { return read(*s_); }
  [[nodiscard]] std::future<mpz_class> read_product() { return read(*u_); }
  void inject_fault(FaultInjection injection) { engine_.get().inject_fault(std::move(injection)); }
  [[nodiscard]] Health sync() { return engine_.get().sync(); }

  /// After either of these, load() must follow.
  bool change_length(LengthChange change);
  void release();

  [[nodiscard]] std::uint64_t iteration() const { return iteration_; }
  [[nodiscard]] const EngineInfo& engine() const { return engine_.info(); }

 private:
  [[nodiscard]] Exponent rotation() const;
  [[nodiscard]] std::future<mpz_class> read(const Residue& x);
  void write(std::unique_ptr<Residue>& x, const mpz_class& value);

  Exponent p_;
  HeldEngine engine_;
  std::unique_ptr<Residue> s_;
  std::unique_ptr<Residue> u_;
  Exponent shift_ = 0;
  std::uint64_t iteration_ = 0;
};

}  // namespace lehmer
