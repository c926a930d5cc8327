// The published prime factors of the Fermat numbers F12 to F26, none of which is completely factored. PrimeNet leaves
// them out of its ECM2= lines, and expects that they are not reported again.
#pragma once

#include <gmpxx.h>

#include <array>

#include "job/order.hpp"
#include "math/known_factors.hpp"

namespace lehmer {

/// A prime factor of 2^(2^index) + 1.
struct FermatFactor {
  int index;
  const char* decimal;
};

inline constexpr auto kFermatFactors = std::to_array<FermatFactor>({
    {12, "114689"},
    {12, "26017793"},
    {12, "63766529"},
    {12, "190274191361"},
    {12, "1256132134125569"},
    {12, "568630647535356955169033410940867804839360742060818433"},
    {13, "2710954639361"},
    {13, "2663848877152141313"},
    {13, "3603109844542291969"},
    {13, "319546020820551643220672513"},
    {14, "116928085873074369829035993834596371340386703423373313"},
    {15, "1214251009"},
    {15, "2327042503868417"},
    {15, "168768817029516972383024127016961"},
    {16, "825753601"},
    {16, "188981757975021318420037633"},
    {17, "31065037602817"},
    {17, "7751061099802522589358967058392886922693580423169"},
    {18, "13631489"},
    {18, "81274690703860512587777"},
    {19, "70525124609"},
    {19, "646730219521"},
    {19, "37590055514133754286524446080499713"},
    {21, "4485296422913"},
    {22, "64658705994591851009055774868504577"},
    {23, "167772161"},
    {25, "25991531462657"},
    {25, "204393464266227713"},
    {25, "2170072644496392193"},
    {26, "76861124116481"},
});

/// `known_factors`, followed by the published factors of 2^n + 1 that they lack.
[[nodiscard]] inline Factors add_fermat_factors(Exponent n, Factors known_factors) {
  const mpz_class product = product_of(known_factors);
  for (const auto& [index, decimal] : kFermatFactors) {
    if (n != Exponent{1} << index) continue;
    if (const mpz_class factor(decimal); product == 0 || product % factor != 0) known_factors.push_back(factor);
  }
  return known_factors;
}

}  // namespace lehmer
