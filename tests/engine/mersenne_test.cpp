// The host's arithmetic modulo 2^p - 1, against GMP's division.
#include "engine/mersenne.hpp"

#include "engine/cpu_engine.hpp"
#include "engine/curve_engine.hpp"
#include "ring.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

TEST_CASE("reduce agrees with division for every small integer", "[cpu]") {
  for (const Exponent p : {2, 3, 5}) {
    const int modulus = (1 << p) - 1;
    CHECK(mersenne(p) == modulus);
    for (int x = -1100; x <= 1100; ++x) REQUIRE(reduce(x, p) == (x % modulus + modulus) % modulus);
  }
}

TEST_CASE("reduce agrees with division for long integers of either sign", "[cpu]") {
  Ring ring(GENERATE(63U, 64U, 65U, 4423U));
  CAPTURE(ring.p);
  for (const mpz_class& remainder : ring.edge_values()) {
    const mpz_class x = ring.random_value() * ring.random_value() * ring.modulus + remainder;
    CHECK(reduce(x, ring.p) == ring.mod(remainder));
    CHECK(reduce(-x, ring.p) == ring.mod(-remainder));
  }
}

TEST_CASE("a power of two rotates a residue, however large the power", "[cpu]") {
  Ring ring(127);
  const mpz_class x = ring.random_value();
  for (std::uint64_t k = 0; k < 300; ++k) REQUIRE(times_power_of_two(x, k, ring.p) == ring.mod(x << k));
  CHECK(times_power_of_two(x, (std::uint64_t{ring.p} << 50) + 1, ring.p) == ring.mod(2 * x));
}

TEST_CASE("res64 is the low 64 bits", "[cpu]") {
  CHECK(res64(0) == 0);
  CHECK(res64(mersenne(89)) == UINT64_MAX);
  CHECK(res64(power_of_two(64) + 5) == 5);
}

TEST_CASE("the CPU engine refuses exponents out of range", "[cpu]") {
  const Exponent p = GENERATE(0U, 1U, kMaxExponent + 1);
  CHECK_THROWS_AS(make_cpu_engine(p), std::invalid_argument);
}

TEST_CASE("a divisor of a Mersenne number is known by its value", "[cpu]") {
  CHECK(mersenne_exponent_of(mersenne(1277)) == 1277);
  CHECK(mersenne_exponent_of(mersenne(499) / 20959) == 499);
  CHECK(mersenne_exponent_of(mersenne(300) + 2) == 600);
  CHECK_FALSE(mersenne_exponent_of(mersenne(499) - 2));
}

}  // namespace
}  // namespace lehmer::test
