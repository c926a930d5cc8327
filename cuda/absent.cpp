// What stands behind gpu.hpp and memtest.hpp in a build without the CUDA Toolkit.
#include "gpu.hpp"
#include "memtest/memtest.hpp"

namespace lehmer::gpu {
namespace {

[[noreturn]] void refuse() {
  throw CpuOnlyBuildError("this build has no GPU code: install the CUDA Toolkit and build again");
}

}  // namespace

std::vector<Card> cards() { refuse(); }

std::vector<std::uint32_t> lengths(const Card& /*card*/, Method /*method*/) { refuse(); }

Exponent largest_safe_exponent(Method /*method*/, std::uint32_t /*length*/) { refuse(); }

std::vector<std::uint32_t> safe_lengths(const Card& /*card*/, Method /*method*/, Exponent /*p*/) { refuse(); }

std::vector<std::string> variants(const Card& /*card*/, Method /*method*/, std::uint32_t /*length*/) { refuse(); }

std::unique_ptr<Engine> make_engine(const Card& /*card*/, Method /*method*/, Exponent /*p*/, std::uint32_t /*length*/,
                                    const std::string& /*variant*/) {
  refuse();
}

std::unique_ptr<Engine> make_overfull_engine(const Card& /*card*/, Method /*method*/, Exponent /*p*/,
                                             std::uint32_t /*length*/, const std::string& /*variant*/) {
  refuse();
}

std::unique_ptr<MemoryTest> make_memory_test(const Card& /*card*/, std::uint64_t /*most_bytes*/) { refuse(); }

}  // namespace lehmer::gpu
