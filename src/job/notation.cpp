#include "job/notation.hpp"

#include <fmt/format.h>

namespace lehmer {

std::string res64_text(std::uint64_t res64) { return fmt::format("{:016X}", res64); }

std::string engine_text(const EngineInfo& engine) {
  if (engine.length == 0) return fmt::format("the {} engine", engine.name);
  return fmt::format("the {} engine at {}", engine.name, length_text(engine.length));
}

std::string factors_text(const std::vector<std::string>& factors) {
  return fmt::format("the factor{} {}", factors.size() > 1 ? "s" : "", fmt::join(factors, ", "));
}

}  // namespace lehmer
