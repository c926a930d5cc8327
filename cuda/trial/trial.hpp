// The door to trial factoring on a card. Plain C++.
#pragma once

#include <memory>

#include "engine/trial.hpp"
#include "gpu.hpp"

namespace lehmer::gpu {

/// Has every arithmetic, and prefers the doubles where the card is good at them. Throws DeviceError.
std::unique_ptr<lehmer::trial::Engine> make_trial_engine(const Card& card);

}  // namespace lehmer::gpu
