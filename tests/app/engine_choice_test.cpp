// The rules for choosing a card, an engine and a length, on a made-up card. tuning_race_test.cpp has the timing.
#include "app/engine_choice.hpp"

#include <stdexcept>
#include <vector>

#include "app/played_card.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Ladder = std::vector<Transform>;

/// With so few iterations that nothing is timed.
struct Untimed : PlayedCard {
  Untimed() {
    fused_k = {16, 3584, 4096, 8192};
    cufft_k = {1, 2, 16, 4096, 4480, 9216};
  }
  [[nodiscard]] EngineChoice briefly(Exponent p = kWavefront) const { return choose_engine(request, p, 10, door); }
  [[nodiscard]] auto both(Exponent p = kWavefront) const { return choose_two_engines(request, p, 10, door); }
};

TEST_CASE_METHOD(Untimed, "auto takes fused where it has a length, and cuFFT beyond its longest") {
  CHECK(briefly().ladder == Ladder{fused(4096), fused(8192), cufft(9216)});
  CHECK(briefly().note.empty());
  CHECK(briefly(160000003).ladder == Ladder{cufft(9216)});
  CHECK(briefly(12289).ladder == Ladder{cufft(1), cufft(2)});
  CHECK(made.empty());
  CHECK(folder.files().empty());
}

TEST_CASE_METHOD(Untimed, "auto leaves to the CPU what that does faster than a card can launch") {
  CHECK(briefly(7699).ladder.empty());
  CHECK(briefly(8423).ladder == Ladder{cufft(1)});
  request.length = 512;
  CHECK_FALSE(briefly(7699).ladder.empty());
}

TEST_CASE_METHOD(Untimed, "a named engine is never left for another") {
  request.kind = EngineKind::kFused;
  CHECK(briefly().ladder == Ladder{fused(4096), fused(8192)});
  request.kind = EngineKind::kCufft;
  CHECK(briefly().ladder == Ladder{cufft(4096), cufft(4480), cufft(9216)});
  request.kind = EngineKind::kCpu;
  door.cards = nullptr;
  CHECK(briefly().ladder.empty());
}

TEST_CASE_METHOD(Untimed, "a forced length stands, but auto rounds it up to the next fused one") {
  request.length = 3900 * 1024;
  CHECK(briefly().ladder.front() == fused(4096));
  CHECK_THAT(briefly().note, ContainsSubstring("3900K is rounded up"));
  request.length = 8193 * 1024;
  CHECK(briefly().ladder == Ladder{cufft(8193), cufft(9216)});

  // It is never raised to a safe one in silence: the engine refuses it, or its round-off lengthens it.
  request.length = 3500 * 1024;
  CHECK(briefly().ladder == Ladder{fused(3584), fused(4096), fused(8192), cufft(9216)});

  request.kind = EngineKind::kCufft;
  CHECK(briefly().ladder.front() == cufft(3500));
  CHECK(briefly().note.empty());
}

TEST_CASE_METHOD(Untimed, "a hint never selects the engine, serves cuFFT if it is safe, and yields to -f") {
  request.hint = 4200 * 1024;
  CHECK(briefly().ladder.front() == fused(4096));
  CHECK_THAT(briefly().note, ContainsSubstring("4200K is only a hint"));

  request.kind = EngineKind::kCufft;
  CHECK(briefly().ladder == Ladder{cufft(4200), cufft(4480), cufft(9216)});
  CHECK(briefly().note.empty());
  request.hint = GENERATE(2048U, 65536U) * 1024;
  CHECK(briefly().ladder.front() == cufft(4096));
  CHECK_THAT(briefly().note, ContainsSubstring("K is not safe for M75000007, and 4096K replaces it"));
  request.length = 4480 * 1024;
  CHECK(briefly().ladder.front() == cufft(4480));
}

TEST_CASE_METHOD(Untimed, "the two engines of a double-check share no transform") {
  const Ladder all_fused{fused(4096), fused(8192)};
  const Ladder all_cufft{cufft(4096), cufft(4480), cufft(9216)};
  CHECK(both()[0].ladder == all_fused);
  CHECK(both()[1].ladder == all_cufft);
  request.kind = EngineKind::kCufft;
  CHECK(both()[0].ladder == all_cufft);
  CHECK(both()[1].ladder == all_fused);

  fused_k.clear();
  CHECK(both()[0].ladder == Ladder{cufft(4096), cufft(9216)});
  CHECK(both()[1].ladder == Ladder{cufft(4480)});
  CHECK_THAT(both()[1].note, ContainsSubstring("another of its lengths"));
  CHECK_THROWS_AS(both(160000003), std::invalid_argument);
  CHECK(both(216091)[0].ladder == Ladder{cufft(16)});
  CHECK(both(216091)[1].ladder.empty());
}

TEST_CASE_METHOD(Untimed, "with no length, a small exponent goes to the CPU and a large one is refused") {
  request.kind = GENERATE(EngineKind::kAuto, EngineKind::kFused, EngineKind::kCufft);
  CHECK(briefly(127).ladder.empty());
  CHECK_THAT(briefly(127).note, ContainsSubstring("too small"));
  CHECK_THROWS_AS(briefly(332220523), std::invalid_argument);
}

TEST_CASE_METHOD(Untimed, "with no card, only auto falls back to the CPU, and only for work of minutes") {
  door.cards = []() -> std::vector<gpu::Card> { throw DeviceError("the driver is too old"); };
  CHECK_THAT(choose(216091).note, ContainsSubstring("the driver is too old"));
  CHECK(briefly().ladder.empty());
  CHECK_THROWS_WITH(choose(1257787), ContainsSubstring("the driver is too old"));
  request.kind = EngineKind::kCufft;
  CHECK_THROWS_AS(choose(127), DeviceError);
  request = {EngineKind::kAuto, 1};
  CHECK_THROWS_AS(choose(127), std::invalid_argument);
}

TEST_CASE_METHOD(Untimed, "a device is taken by its number, and an unknown one refused") {
  door.cards = [this] { return std::vector{gpu::Card{}, card}; };
  request.device = card.index = 2;
  CHECK(briefly().card.name == "Played card");
  CHECK_THROWS_WITH(choose_card(1, door), "device 1 does not answer");
  request.device = GENERATE(3, -1);
  CHECK_THROWS_AS(briefly(), std::invalid_argument);
}

}  // namespace
}  // namespace lehmer::test
