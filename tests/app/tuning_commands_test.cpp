// -cufftbench and -threadbench, on a made-up card.
#include "app/tuning_commands.hpp"

#include <stdexcept>
#include <system_error>

#include "app/played_card.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"
#include "work/recorder.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Ks = std::vector<std::uint32_t>;

struct Benches : PlayedCard {
  void fft_bench(std::uint32_t first, std::uint32_t last, std::uint32_t passes = 2) {
    run_fft_bench({first, last, passes, 0, request}, recorder.context(), door);
  }
  void thread_bench(std::uint32_t first, std::uint32_t last, std::uint32_t mode) {
    run_thread_bench({first, last, 1, mode, request}, recorder.context(), door);
  }
  [[nodiscard]] Ks listed() const {
    Ks lengths;
    for (const ListedLength& row : file().read().listed) lengths.push_back(row.length / 1024);
    return lengths;
  }

  Recorder recorder;
};

TEST_CASE_METHOD(Benches, "a bench beside other work shows its times, and saves none") {
  on_make = [&](const Transform&) { shared = made.size() == 2; };
  fft_bench(3584, 4096);
  CHECK(recorder.results.size() == 4);
  CHECK_THAT(recorder.notes, ContainsSubstring("not saved"));
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(Benches, "-cufftbench times both engines, names the slow lengths, and spares later runs a race") {
  factors = {{cufft(4480, "z2z"), 1.1}, {fused(4096, "a"), 0.9}};
  fft_bench(3584, 6656);
  CHECK(recorder.results.size() == 6 + 7);
  CHECK_THAT(recorder.notes,
             ContainsSubstring("cufft     4480K    82575360     211.94  z2z  skipped: slower than 4608K"));
  CHECK_THAT(recorder.notes, ContainsSubstring("cufft     5632K") && ContainsSubstring("cufft     6656K"));
  // CUDALucas cannot run 5632K and 6656K.
  CHECK(listed() == Ks{3584, 4096, 4608, 5120});

  made.clear();
  CHECK(choose().ladder.front() == fused(4096, "a"));
  request.kind = EngineKind::kCufft;
  CHECK(choose(80000023).ladder.front() == cufft(4608, "z2z"));
  CHECK(made.empty());
}

TEST_CASE_METHOD(Benches, "auto takes cuFFT where -cufftbench found it faster") {
  factors = {{cufft(4480, "z2z"), 0.25}};
  fft_bench(4096, 5120);
  CHECK(choose().ladder.front() == cufft(4480, "z2z"));
  request.kind = EngineKind::kFused;
  CHECK(choose().ladder.front().method == gpu::Method::kFused);
}

TEST_CASE_METHOD(Benches, "-threadbench finds a variant that no race would try") {
  factors = {{fused(4096, "d"), 0.9}};
  thread_bench(0, 4096, 0);
  CHECK(made.size() == 4);
  CHECK_THAT(recorder.notes, ContainsSubstring("  c\n") && ContainsSubstring("  d  best\n"));
  CHECK(choose().ladder.front() == fused(4096, "d"));
}

TEST_CASE_METHOD(Benches, "-threadbench's mode leaves out slow lengths and all but the best variant") {
  factors = {{fused(4608, "a"), 0.9}};
  fft_bench(4096, 4608);
  made.clear();
  recorder.results.clear();
  thread_bench(4096, 4608, 1 + 8);
  CHECK(made.size() == 2 * 4);
  CHECK(recorder.results.size() == 2);
}

TEST_CASE_METHOD(Benches, "a signal or a failing card keeps the times so far, and the old list") {
  write_file(file().path(), " 2048 1 0.1\n");
  SECTION("signal") {
    on_make = [&](const Transform&) { recorder.stop = made.size() == 2; };
    fft_bench(1, 9216, 1000);
    CHECK_THAT(recorder.notes, ContainsSubstring("Stopped."));
  }
  SECTION("failure") {
    on_make = [&](const Transform&) {
      if (made.size() == 3) throw DeviceError("the card fell off the bus");
    };
    CHECK_THROWS_WITH(fft_bench(1, 9216), "the card fell off the bus");
  }
  CHECK(file().read().timings.size() == 2);
  CHECK(listed() == Ks{2048});
}

TEST_CASE_METHOD(Benches, "lengths that exceed the memory or round badly fail, after the others have been timed") {
  on_make = [](const Transform& transform) {
    if (transform.length > 6000 * 1024) throw DeviceError("out of memory");
  };
  health = [](const Transform& transform) { return Health{transform == cufft(4480, "z2z") ? 0.5 : 0.1}; };
  CHECK_THROWS_WITH(fft_bench(4096, 9216), ContainsSubstring("6 of the transforms failed"));
  CHECK_THAT(recorder.notes, ContainsSubstring("9216K  z2z failed: out of memory"));
  CHECK(listed() == Ks{4096, 4608, 5120});
}

TEST_CASE_METHOD(Benches, "bad numbers and an unwritable folder are refused before anything is timed") {
  CHECK_THROWS_AS(fft_bench(4608, 4096), std::invalid_argument);
  CHECK_THROWS_AS(fft_bench(4096, 4608, 0), std::invalid_argument);
  CHECK_THROWS_AS(fft_bench(100, 200), std::invalid_argument);
  request.kind = EngineKind::kCufft;
  CHECK_THROWS_AS(thread_bench(4096, 4608, 0), std::invalid_argument);
  write_file(folder / "file", "");
  request.folder = folder / "file";
  CHECK_THROWS_AS(fft_bench(4096, 4608), std::system_error);
  CHECK(made.empty());
}

}  // namespace
}  // namespace lehmer::test
