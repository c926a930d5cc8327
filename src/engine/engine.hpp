// Arithmetic modulo 2^p - 1, behind one interface for every engine.
//
// Operations are queued and run in order. Nothing that they produce may be trusted until a later sync() has come back
// healthy. One thread drives an engine; only the futures of read() may go to other threads.
//
// Every value has a checksum, which each operation verifies against those of its operands, from load() to read().
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <future>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "engine/fault_injection.hpp"
#include "engine/host_limits.hpp"

namespace lehmer {

/// The p of 2^p - 1.
using Exponent = std::uint32_t;
inline constexpr Exponent kMaxExponent = 0x7fffffff;

/// A value that lives inside an engine. It works only with the engine that made it, and must not outlive it.
class Opaque {
 public:
  Opaque() = default;
  Opaque(const Opaque&) = delete;
  Opaque& operator=(const Opaque&) = delete;
  virtual ~Opaque() = default;
};

/// A number modulo 2^p - 1. A new one is 0.
class Residue : public Opaque {};

/// A residue transformed once, to be multiplied by many times.
class Spectrum : public Opaque {};

/// What the operations since the previous sync saw.
struct Health {
  /// The largest distance of any word of any operation from the nearest integer: 0 to 0.5.
  double max_roundoff = 0;
  /// A word was NaN, infinite, or too large to round and carry. Every residue written since is void.
  bool invalid = false;
  /// The result of an operation did not have the checksum that its operands imply.
  bool checksum_mismatch = false;
};

/// The card or its driver failed. The engine is of no further use.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The card is sound, and only too full. After one from new_residue() or new_spectrum(), the engine is as it was.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The program was built without the CUDA Toolkit, so no GPU can become usable.
class CpuOnlyBuildError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The memory that is left for more values. Another process may take it at any time.
struct Room {
  std::uint64_t free_bytes = 0;
  std::uint64_t spectrum_bytes = 1;  ///< What one takes. A residue takes about as much.

  [[nodiscard]] std::uint64_t spectra() const { return free_bytes / spectrum_bytes; }
};

class Engine : public Opaque {
 public:
  [[nodiscard]] virtual Exponent exponent() const = 0;
  /// "fused", "cufft" or "cpu".
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// The transform's length in words; 0 for an engine without one.
  [[nodiscard]] virtual std::uint32_t length() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Residue> new_residue() = 0;
  [[nodiscard]] virtual std::unique_ptr<Spectrum> new_spectrum() = 0;
  /// An engine in the host's memory claims a modest share of it.
  [[nodiscard]] virtual Room room() const {
    return {.free_bytes = get_host_memory_budget(1 << 30), .spectrum_bytes = exponent() / 8 + 64};
  }

  /// x = value, for 0 <= value < 2^p.
  virtual void load(Residue& x, const mpz_class& value) = 0;
  /// The value, from 0 to 2^p - 2, that x has at this point of the queue. Later operations do not wait for it. The
  /// host's share of the work falls to the thread that calls get(), which it may do after the engine is gone. get()
  /// throws Fault if the value was corrupted in transfer.
  [[nodiscard]] virtual std::future<mpz_class> read(const Residue& x) = 0;

  /// count times: x = x^2.
  virtual void square(Residue& x, std::uint64_t count) = 0;
  /// For each bit in turn: x = x^2, times 3 if the bit is set.
  virtual void square_and_triple(Residue& x, const std::vector<bool>& bits) = 0;
  /// The same two without the checksum, for a caller that verifies the result by a Gerbicz check. The next operation
  /// on x is not verified either.
  virtual void square_unverified(Residue& x, std::uint64_t count) { square(x, count); }
  virtual void square_and_triple_unverified(Residue& x, const std::vector<bool>& bits) { square_and_triple(x, bits); }
  /// count Lucas-Lehmer steps on x = s * 2^shift, shift < p: shift = 2 shift mod p, then x = x^2 - 2^(shift + 1).
  virtual void square_lucas(Residue& x, std::uint64_t count, Exponent shift) = 0;
  /// As square_lucas on s, with u = u * s before each step. u and s are different residues.
  virtual void square_lucas_with_product(Residue& s, Residue& u, std::uint64_t count, Exponent shift) = 0;

  /// s = transform(y).
  virtual void prepare(Spectrum& s, const Residue& y) = 0;
  /// x = x * s.
  virtual void multiply(Residue& x, const Spectrum& s) = 0;
  /// kept = transform(x), then x = x * s, where a card transforms x only once. kept and s are different spectra.
  virtual void prepare_and_multiply(Spectrum& kept, Residue& x, const Spectrum& s) {
    prepare(kept, x);
    multiply(x, s);
  }
  /// x = x * (s - t).
  virtual void multiply_by_difference(Residue& x, const Spectrum& s, const Spectrum& t) = 0;

  /// x = y.
  virtual void copy(Residue& x, const Residue& y) = 0;
  /// x = x + y.
  virtual void add(Residue& x, const Residue& y) = 0;
  /// x = x - y.
  virtual void subtract(Residue& x, const Residue& y) = 0;
  /// x == y. One value has several forms inside an engine, so this waits for the queue and compares integers.
  [[nodiscard]] bool equal(const Residue& x, const Residue& y) {
    auto first = read(x);
    return read(y).get() == first.get();
  }

  /// Corrupts the next operation that has the fault's site.
  virtual void inject_fault(FaultInjection injection) = 0;

  /// Sleeps until the queue is empty.
  [[nodiscard]] virtual Health sync() = 0;
};

}  // namespace lehmer
