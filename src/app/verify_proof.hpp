// The command that checks anyone's proof.
#pragma once

#include <filesystem>

#include "app/setup.hpp"

namespace lehmer {

/// Returns if the proof is valid, or the run is stopped. Throws std::invalid_argument if the file is no proof that we
/// can read, and std::runtime_error if it proves nothing.
void verify_proof(const std::filesystem::path& file, const Workshop& workshop);

}  // namespace lehmer
