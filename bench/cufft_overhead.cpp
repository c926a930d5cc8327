// Times the cufft engine beside its two transforms alone.
//
//   cufft_overhead LENGTH_IN_K...
#include <fmt/core.h>

#include "cufft/fft.hpp"
#include "engine/length.hpp"
#include "gpu.hpp"
#include "main.hpp"
#include "timing.hpp"

namespace lehmer::bench {
namespace {

constexpr double kMilliseconds = 200;

double bare_microseconds(std::uint32_t length) {
  gpu::Queue queue;
  std::vector<gpu::Complex> start(length / 2);
  for (std::size_t i = 0; i < start.size(); ++i) start[i] = {std::sin(1.2345 * i), std::cos(2.3456 * i)};
  const auto values = queue.upload<gpu::Complex>(start);
  const gpu::Buffer<gpu::Complex> spectrum(length / 2);
  gpu::cufft::Fft fft(queue, length / 2);
  return microseconds_each(kMilliseconds, 32, [&](std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) {
      fft.forward(values.data(), spectrum.data());
      fft.inverse(spectrum.data(), spectrum.data());
    }
    queue.wait();
  });
}

void compare(std::uint32_t length) {
  const Exponent p = (gpu::largest_safe_exponent(gpu::Method::kCufft, length) - 1) | 1;
  const auto engine = gpu::make_engine(gpu::cards().front(), gpu::Method::kCufft, p, length);
  const double whole = microseconds_per_iteration(*engine, *dense_residue(*engine), kMilliseconds);
  const double bare = bare_microseconds(length);
  fmt::print("{:>6}K  engine {:8.1f} us  bare {:8.1f} us  ratio {:.2f}\n", length / kWordsPerK, whole, bare,
             whole / bare);
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw std::invalid_argument("usage: cufft_overhead LENGTH_IN_K...");
  for (const std::string& length : arguments) compare(kWordsPerK * static_cast<std::uint32_t>(std::stoul(length)));
  return true;
}

}  // namespace lehmer::bench
