// Every operation of Engine, written once in terms of a Transform.
#pragma once

#include <functional>
#include <memory>

#include "common/device_faults.hpp"
#include "common/transform.hpp"
#include "gpu.hpp"

namespace lehmer::gpu {

/// Builds a transform that works in the given queue, and injects the faults of its own tables and spectrum.
using TransformMaker = std::function<std::unique_ptr<Transform>(Queue&, DeviceFaults&)>;

std::unique_ptr<Engine> make_transform_engine(const Card& card, WordCut cut, const TransformMaker& make_transform);

}  // namespace lehmer::gpu
