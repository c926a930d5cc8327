// Runs several members side by side, each in a process of its own, so that the failure of one is nothing to the others.
// They share no work through their parent: the folder's leases do that.
#pragma once

#include <functional>
#include <optional>

#include "job/job.hpp"

namespace lehmer {

// The exit statuses of a member, and of the program.
inline constexpr int kFinished = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

/// Gets its seat, from 0, and returns an exit status. It must not throw.
using Member = std::function<int(int seat)>;
/// Hears of a member that has ended badly, and how.
using MemberLost = std::function<void(int seat, const std::string& how)>;

/// Returns when all have ended: with 1 if any has failed, 2 if all had bad input, and else 0. A stop signal is passed
/// on, and members die with this process. With a `retry_time`, one that has failed is started again after so long, if
/// any other still runs. Call it before any thread or CUDA call.
int run_crew(int seats, const Member& member, const MemberLost& lost, std::optional<Seconds> retry_time = {});

}  // namespace lehmer
