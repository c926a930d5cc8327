// What stands behind neighbours.hpp in a build without the CUDA Toolkit, which has no card to share.
#include "neighbours/neighbours.hpp"

namespace lehmer::gpu {

double share_of_neighbours(const Card& /*card*/) { return 0; }

}  // namespace lehmer::gpu
