// The fields and summary that all PRP results share.
#pragma once

#include <gmpxx.h>

#include "job/job.hpp"
#include "job/order.hpp"

namespace lehmer {

/// `type` is the reported residue type, which may differ from the order's.
[[nodiscard]] Result make_prp_result(const PrpOrder& order, ResidueType type, const mpz_class& residue, bool is_prime,
                                     const FaultCounts& faults);

}  // namespace lehmer
