// A product tree, built as the primes come: only numbers of like size are multiplied.
#include "math/smooth.hpp"

#include <primesieve.hpp>
#include <vector>

namespace lehmer {

std::uint64_t largest_power(std::uint64_t q, std::uint64_t bound) {
  std::uint64_t power = 1;
  while (power <= bound / q) power *= q;
  return power;
}

mpz_class smooth_multiplier(std::uint64_t b1) {
  constexpr std::size_t kLimbsOfLeaf = 16;
  std::vector<mpz_class> stack(1, 1);
  const auto merge = [&] {
    stack[stack.size() - 2] *= stack.back();
    stack.pop_back();
  };
  std::uint64_t leaves = 0;
  primesieve::iterator primes(0, b1);
  for (std::uint64_t q = primes.next_prime(); q <= b1; q = primes.next_prime()) {
    stack.back() *= largest_power(q, b1);
    if (mpz_size(stack.back().get_mpz_t()) < kLimbsOfLeaf) continue;
    for (std::uint64_t carries = ++leaves; carries % 2 == 0; carries /= 2) merge();
    stack.emplace_back(1);
  }
  while (stack.size() > 1) merge();
  return std::move(stack.front());
}

}  // namespace lehmer
