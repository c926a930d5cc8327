// cuFFT's part on the emulated card, played by FFTW, whose transforms have the same conventions.
#include "cufft/fft.hpp"

#include <fftw3.h>

#include "emulator/machine.hpp"

namespace lehmer::gpu::cufft {
namespace {

struct Plan {
  void* stream;
  int points;
};

void run(const Handle& handle, Complex* from, Complex* to, int sign) {
  const Plan plan = *static_cast<Plan*>(handle.get());
  test::emulator::submit(plan.stream, [=] {
    fftw_plan once = fftw_plan_dft_1d(plan.points, reinterpret_cast<fftw_complex*>(from),
                                      reinterpret_cast<fftw_complex*>(to), sign, FFTW_ESTIMATE);
    fftw_execute(once);
    fftw_destroy_plan(once);
  });
}

}  // namespace

Fft::Fft(Queue& queue, std::uint32_t points)
    : plan_(new Plan{queue.native(), static_cast<int>(points)}, [](void* plan) { delete static_cast<Plan*>(plan); }) {}

void Fft::forward(Complex* from, Complex* to) { run(plan_, from, to, FFTW_FORWARD); }
void Fft::inverse(Complex* from, Complex* to) { run(plan_, from, to, FFTW_BACKWARD); }

}  // namespace lehmer::gpu::cufft
