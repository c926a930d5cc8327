// Residues always go before their engine.
#include "math/engine_job.hpp"

namespace lehmer {

Engine& HeldEngine::get() {
  if (!engine_) {
    engine_ = source_.make();
    info_ = {std::string(engine_->name()), engine_->length()};
  }
  return *engine_;
}

void EngineJob::restore(const Snapshot& state) {
  computation_.reset();
  computation_ = take_up(engine_.get(), state);
}

bool EngineJob::change_length(LengthChange change) {
  const bool changed = engine_.choose_length(change);
  if (changed) release();
  return changed;
}

void EngineJob::release() {
  computation_.reset();
  engine_.release();
}

}  // namespace lehmer
