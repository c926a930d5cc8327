// How residues, factors and engines are written, on the screen and in results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/length.hpp"
#include "job/job.hpp"

namespace lehmer {

/// Sixteen upper-case hex digits.
[[nodiscard]] std::string res64_text(std::uint64_t res64);

/// "the fused engine at 4096K", or "the cpu engine".
[[nodiscard]] std::string engine_text(const EngineInfo& engine);

/// "the factor 23", or "the factors 23, 89".
[[nodiscard]] std::string factors_text(const std::vector<std::string>& factors);

}  // namespace lehmer
