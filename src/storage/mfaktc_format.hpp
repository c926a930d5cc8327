// mfaktc 0.24's checkpoint, M<p>_<from>-<to>_4620.ckp, laid out in docs/trial-factoring.md. AutoPrimeNet reads progress
// from it, and a user may go back to mfaktc with it.
#pragma once

#include <memory>
#include <string>

#include "math/trial_factoring.hpp"
#include "storage/peer_format.hpp"

namespace lehmer {

[[nodiscard]] std::string mfaktc_file_name(const TrialOrder& order);

/// The job must outlive it.
[[nodiscard]] std::shared_ptr<const PeerFormat> mfaktc_format(const TrialFactoring& job);

}  // namespace lehmer
