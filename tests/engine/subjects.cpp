#include "subjects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include <sstream>

#include "engine/cpu_engine.hpp"
#include "engine/length.hpp"

namespace lehmer::test {
namespace {

/// Whether this process is the one that runs the current test on its subject of this index.
bool is_ours(std::size_t index) {
  const char* const text = std::getenv("LEHMER_TEST_PART");
  if (text == nullptr) return true;
  std::size_t part = 0;
  std::size_t parts = 0;
  char slash = 0;
  std::istringstream(text) >> part >> slash >> parts;
  if (slash != '/' || part < 1 || part > parts) throw std::invalid_argument("LEHMER_TEST_PART must be I/N, from 1/N");
  // Each test starts dealing at another process, which spreads the largest subjects over all of them.
  const std::size_t first = std::hash<std::string>()(Catch::getResultCapture().getCurrentTestName()) % parts;
  return (first + index) % parts == part - 1;
}

}  // namespace

std::string_view Subject::name() const {
  if (!method) return "cpu";
  return method == gpu::Method::kFused ? "fused" : "cufft";
}

std::unique_ptr<Engine> Subject::make() const {
  if (!method) return make_cpu_engine(p);
  gpu::Card described = portable ? gpu::as_oldest_card(card()) : card();
  if (multiprocessors != 0) described.multiprocessors = multiprocessors;
  return gpu::make_engine(described, *method, p, length);
}

Subject Subject::second_opinion() const {
  // Not the shortest safe length, if there is a choice: only the subject should stand at its limit.
  const auto lengths = gpu::safe_lengths(card(), gpu::Method::kCufft, p);
  REQUIRE(!lengths.empty());
  const auto other = std::find_if(lengths.begin() + 1, lengths.end(), [&](auto words) { return words != length; });
  const std::uint32_t chosen = other != lengths.end() ? *other : lengths.front();
  REQUIRE((method == gpu::Method::kFused || chosen != length));
  return {gpu::Method::kCufft, p, chosen};
}

const gpu::Card& card() {
  static const gpu::Card first = [] {
    try {
      return gpu::cards().front();
    } catch (const DeviceError& error) {
      skip_all(error.what());
    }
  }();
  return first;
}

std::vector<std::uint32_t> lengths_of(gpu::Method method) {
  // On Hopper these have direct passes, the ring, a split and the relay.
  std::vector<std::uint32_t> lengths = {8 * kWordsPerK, 84 * kWordsPerK, 448 * kWordsPerK, 1000 * kWordsPerK,
                                        2560 * kWordsPerK};
  // cuFFT has another algorithm for prime factors above 127.
  if (method == gpu::Method::kCufft)
    lengths = {8, 4 * 11, 64, 4 * 131, 4 * 11 * 13, 4096, 13 * kWordsPerK, 96 * kWordsPerK, 1152 * kWordsPerK};
  if (const char* const longest = std::getenv("LEHMER_TEST_LONGEST")) {
    std::erase_if(lengths, [&](std::uint32_t length) { return length > std::stoul(longest); });
  }
  return lengths;
}

std::vector<Subject> subjects_of(std::optional<gpu::Method> method) {
  std::vector<Subject> subjects;
  if (!method) {
    for (const Exponent p : {2, 3, 4, 11, 31, 63, 64, 65, 127, 128, 521, 4423, 21701}) subjects.push_back({{}, p, 0});
    return subjects;
  }
  for (const std::uint32_t length : lengths_of(*method)) {
    subjects.push_back({method, kFewestBitsPerWord * length + 1, length});
    // A limit is safe for one whole test, which at the shortest lengths has far fewer iterations than this suite.
    const Exponent margin = length < 8192 ? length / 2 : 0;
    subjects.push_back({method, (gpu::largest_safe_exponent(*method, length) - margin - 1) | 1, length});
  }
  return subjects;
}

void for_each_subject(const std::vector<Subject>& subjects, void (*body)(const Subject&)) {
  for (std::size_t index = 0; index < subjects.size(); ++index) {
    if (!is_ours(index)) continue;
    const Subject& subject = subjects[index];
    // A section, so that one subject's failure leaves the others to run.
    DYNAMIC_SECTION(fmt::format("p = {}, length {}", subject.p, subject.length)) {
      INFO("LEHMER_TEST_SEED=" << seed());
      body(subject);
    }
  }
}

}  // namespace lehmer::test
