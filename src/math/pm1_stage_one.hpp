// Stage 1 of P-1: x = 3^E, from the top bit of E down, under the Gerbicz-Li check.
//
// Cut the bits into blocks e(i) of L each, so that x(i+1) = x(i)^(2^L) * 3^e(i). With d the product of x(0) to x(n-1),
//
//     d * x(n) = x(0) * d^(2^L) * 3^(e(0) + ... + e(n-1)).
//
// That costs one product a block, and L squarings to test. Each snapshot tests it, on the very number that the host
// has received, and starts anew with that number as x(0). A last block that is not full is filled with zeros.
// L grows with the stretches between snapshots.
#pragma once

#include <gmpxx.h>

#include <memory>

#include "math/engine_job.hpp"

namespace lehmer::pm1 {

/// E = 2p times the prime powers up to b1: every prime factor of 2^p - 1 is 1 modulo 2p.
[[nodiscard]] mpz_class stage_one_exponent(Exponent p, std::uint64_t b1);

[[nodiscard]] std::unique_ptr<Computation> take_up_stage_one(Engine& engine, const Snapshot& state,
                                                             std::shared_ptr<const mpz_class> exponent);

}  // namespace lehmer::pm1
