// What stands behind trial.hpp in a build without the CUDA Toolkit, where asking for the cards gives the reason.
#include "trial/trial.hpp"

std::unique_ptr<lehmer::trial::Engine> lehmer::gpu::make_trial_engine(const Card& /*card*/) {
  cards();
  return nullptr;
}
