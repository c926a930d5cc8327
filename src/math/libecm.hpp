// One call of GMP-ECM's library, from any thread.
#pragma once

#include <ecm.h>
#include <gmpxx.h>

#include <functional>
#include <optional>

namespace lehmer {

/// Runs the curve that `set` describes in the default parameters, and gives the divisor that it finds: 1 for none, and
/// maybe n itself. Nothing if the library refuses. `set` must keep no number of its own making.
[[nodiscard]] std::optional<mpz_class> run_libecm(mpz_class n, double b1, const std::function<void(ecm_params)>& set);

}  // namespace lehmer
