// The race at the start of a job: what it finds, what it costs on a made-up clock, and what it remembers.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "app/played_card.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"

namespace lehmer::test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE_METHOD(PlayedCard, "a first start finds a faster length and variant, and the next times nothing") {
  factors = {{fused(4352, "b"), 0.8}};
  const EngineChoice first = choose();
  CHECK(first.ladder.front() == fused(4352, "b"));
  CHECK_THAT(first.note, ContainsSubstring("\"Played card fft.txt\" remembers"));
  CHECK(clock < Seconds{1.2});
  for (const Transform& transform : made) {
    CHECK((transform.method == gpu::Method::kFused && transform.length <= 5120 * 1024 && transform.variant != "d"));
  }
  REQUIRE(file().read().timings.size() >= 9);
  for (const Timing& timing : file().read().timings) {
    CHECK(timing.per_iteration.count() == Approx(time_of(timing.transform).count()).epsilon(1e-4));
  }

  made.clear();
  CHECK(choose().ladder == first.ladder);
  CHECK(choose().note.empty());
  CHECK(made.empty());
  CHECK(folder.files() == Names{"Played card fft.txt"});

  card.name = "Another/card";
  CHECK(choose().ladder == first.ladder);
  CHECK(folder.files().contains("Another_card fft.txt"));
}

TEST_CASE_METHOD(PlayedCard, "on a slow card the race ends in time, and still is not run again") {
  word_time *= GENERATE(1, 8, 40, 200);
  set_up = Seconds{GENERATE(0.02, 0.3, 0.9)};
  request.kind = GENERATE(EngineKind::kAuto, EngineKind::kCufft);
  CAPTURE(word_time.count(), set_up.count());
  const EngineChoice first = choose();
  CHECK(first.ladder.front().length == 4096 * 1024);
  CHECK(clock <= set_up + Seconds{2});
  made.clear();
  CHECK(choose().ladder == first.ladder);
  CHECK(made.empty());
}

TEST_CASE_METHOD(PlayedCard, "a double-check's two races share the two seconds") {
  word_time *= GENERATE(1, 8);
  const auto choices = choose_two_engines(request, kWavefront, kWavefront, door);
  CHECK(choices[0].ladder.front().length == 4096 * 1024);
  CHECK(choices[1].ladder.front() == cufft(4096, "z2z"));
  CHECK(clock <= Seconds{2});
}

TEST_CASE_METHOD(PlayedCard, "a card that is slow to open still gets a whole race") {
  factors = {{fused(4608, "a"), 0.8}};
  on_make = [&](const Transform&) { clock += Seconds{made.size() == 1 ? 1.5 : 0}; };
  CHECK(choose().ladder.front() == fused(4608, "a"));
}

TEST_CASE_METHOD(PlayedCard, "the first candidate is not blamed for a card that is still waking") {
  factors = {{fused(4096, "a"), 1}};
  on_make = [&](const Transform&) { factors[0].second = made.size() == 1 ? 1.5 : 0.9; };
  CHECK(choose().ladder.front() == fused(4096, "a"));
}

TEST_CASE_METHOD(PlayedCard, "a tiny job times nothing, and other exponents' times do not mislead it") {
  CHECK(choose().ladder.size() > 1);
  made.clear();
  CHECK(choose(216091).ladder.front() == fused(16));
  CHECK(choose_engine(request, 57885161, 100, door).ladder.front() == fused(3584));
  CHECK(made.empty());
}

TEST_CASE_METHOD(PlayedCard, "a forced length races its variants alone, and settles nothing for other jobs") {
  factors = {{fused(4096, "c"), 0.9}, {fused(4352, "a"), 0.5}};
  request.length = 4096 * 1024;
  CHECK(choose().ladder.front() == fused(4096, "c"));
  CHECK(file().read().timings.size() == 3);
  request.length.reset();
  CHECK(choose().ladder.front() == fused(4352, "a"));
}

TEST_CASE_METHOD(PlayedCard, "the longer lengths leave out those that a still longer one beats") {
  factors = {{fused(4608, "b"), 0.92}, {fused(4096, "a"), 0.99}};
  const std::vector<Transform> ladder = choose().ladder;
  CHECK(ladder[0] == fused(4096, "a"));
  CHECK(ladder[1] == fused(4608, "b"));
}

TEST_CASE_METHOD(PlayedCard, "a candidate that rounds badly or finds no memory is not chosen") {
  factors = {{fused(4096, "b"), 0.5}, {fused(4096, "a"), 0.9}};
  SECTION("round-off") {
    const Health bad = GENERATE(Health{0.45}, Health{0, true});
    health = [&](const Transform& transform) { return transform == fused(4096, "b") ? bad : Health{}; };
    CHECK(choose().ladder.front() == fused(4096, "a"));
  }
  SECTION("memory") {
    on_make = [&](const Transform&) {
      if (made.size() > 1) throw DeviceError("out of memory");
    };
    const EngineChoice choice = choose();
    CHECK(choice.ladder.front() == fused(4096, "a"));
    CHECK_THAT(choice.note, ContainsSubstring("ended early: out of memory"));
    CHECK(file().read().settled.empty());
  }
}

TEST_CASE_METHOD(PlayedCard, "times that are taken beside other work are neither used nor remembered") {
  // The neighbour comes at the start, in the middle, or for the first candidate's second turn, and slows the rest.
  factors = {{fused(4352, "b"), 0.8}};
  static_cast<void>(choose());
  const std::size_t turns = std::exchange(made, {}).size();
  std::filesystem::remove(file().path());
  const std::size_t arrival = GENERATE_COPY(std::size_t{0}, std::size_t{1}, std::size_t{4}, turns);
  shared = arrival == 0;
  on_make = [&](const Transform&) { shared = made.size() == arrival; };

  const EngineChoice disturbed = choose();
  CHECK(disturbed.ladder.front() == fused(4096));
  CHECK_THAT(disturbed.note, ContainsSubstring("other work"));
  CHECK(made.size() == arrival);
  CHECK(folder.files().empty());

  shared = false;
  on_make = [](const Transform&) {};
  CHECK(choose().ladder.front() == fused(4352, "b"));
  shared = true;
  CHECK(choose().ladder.front() == fused(4352, "b"));
}

TEST_CASE("a process sees that another has entered its card, until that one leaves") {
  const std::string uuid = "GPU-" + std::to_string(getpid());
  enter_card(uuid);
  const auto another_sees = [](const std::string& card) {
    const pid_t child = fork();
    if (child == 0) _exit(is_entered_by_another(card) ? 1 : 0);
    int status = 0;
    waitpid(child, &status, 0);
    return status != 0;
  };
  CHECK_FALSE(is_entered_by_another(uuid));
  CHECK(another_sees(uuid));
  CHECK_FALSE(another_sees(uuid + "-other"));
  leave_cards();
  CHECK_FALSE(another_sees(uuid));
}

TEST_CASE_METHOD(PlayedCard, "a variant that the engine no longer has is forgotten") {
  factors = {{fused(4096, "b"), 0.5}, {fused(4096, "e"), 0.9}};
  CHECK(choose().ladder.front() == fused(4096, "b"));
  variants = {"e", "f"};
  CHECK(choose().ladder.front() == fused(4096, "e"));
}

TEST_CASE_METHOD(PlayedCard, "a list left by CUDALucas informs the cufft engine alone, and survives our timings") {
  const std::string theirs = "Device  Played card\n\n  fft    max exp  ms/iter\n 3584 1 0.1\n 4608 2 0.0001\n";
  write_file(file().path(), theirs);
  request.kind = EngineKind::kCufft;
  CHECK(choose().ladder.front() == cufft(4608));
  CHECK(made.empty());

  request.kind = EngineKind::kAuto;
  CHECK(choose().ladder.front().method == gpu::Method::kFused);
  CHECK(file().read().listed == parse_tuning(theirs).listed);

  // This one starts too high to have compared its length with the shortest.
  write_file(file().path(), " 4608 2 0.0001\n");
  request.kind = EngineKind::kCufft;
  CHECK(choose().ladder.front() == cufft(4096, "z2z"));
}

TEST_CASE_METHOD(PlayedCard, "a file that cannot be read or written stops no test") {
  factors = {{fused(4096, "b"), 0.9}};
  SECTION("a folder has its name") { std::filesystem::create_directory(file().path()); }
  SECTION("a file has its folder's name") {
    write_file(folder / "file", "");
    request.folder = folder / "file";
  }
  const Names before = folder.files();
  const EngineChoice choice = choose();
  CHECK(choice.ladder.front() == fused(4096, "b"));
  CHECK_THAT(choice.note, ContainsSubstring("the next start will repeat"));
  CHECK(folder.files() == before);
}

}  // namespace
}  // namespace lehmer::test
