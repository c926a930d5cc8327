// Tells whether another process is computing on a card. Plain C++, like gpu.hpp.
#pragma once

#include "gpu.hpp"

namespace lehmer::gpu {

/// The share of some 10 ms for which the card ran other processes' work: about a half beside one that is never idle.
/// It sees them whoever owns them and whatever container they are in, but not under MPS. Throws DeviceError.
double share_of_neighbours(const Card& card);

}  // namespace lehmer::gpu
