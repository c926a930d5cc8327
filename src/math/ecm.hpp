// Lenstra's elliptic curve method as a job: so many curves, until one finds a factor.
//
// The iterations are those of the card's rounds, one after the other, and then one for each curve that the last round
// leaves to the host. In each round the card keeps pace with the host's work on the batch before, so that the speed and
// the time left are those of the two together.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "job/job.hpp"
#include "math/ecm_method.hpp"

namespace lehmer::ecm {

/// The iterations of stage 1: at least the bits of its multiplier, and known without making that.
[[nodiscard]] std::uint64_t stage_one_iterations(std::uint64_t b1);

/// The curves that one iteration of a phase is worth.
[[nodiscard]] double curves_per_iteration(const Phase& phase);

/// How many of a work line's curves are done, so many iterations into a phase of its job.
[[nodiscard]] double curves_done(const EcmOrder& order, const Phase& phase, std::uint64_t iteration);

/// The job calls `may_wait` several times a second while it waits for the host, or prepares a stage 2. Once that is
/// false, which it must then stay, the job does no more of the iterations asked for, and its snapshots say so.
[[nodiscard]] std::unique_ptr<Job> make_job(Task task, std::unique_ptr<Method> method, std::function<bool()> may_wait);

}  // namespace lehmer::ecm
