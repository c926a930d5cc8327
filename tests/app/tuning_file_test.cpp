// The text of `<gpu> fft.txt`: as we read it, as CUDALucas reads it, and damaged in every way.
#include "app/tuning_file.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <random>
#include <regex>

#include "app/played_card.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"
#include "work/user_text.hpp"

namespace lehmer::test {
namespace {

Tuning sample() {
  Tuning tuning{{{3584 * 1024, 64512000, 0.1875}, {4608 * 1024, 82944000, 0.25}}, {}, {{gpu::Method::kFused, 4194304}}};
  tuning.record({cufft(5632, "z2z"), Seconds{284e-6}});
  tuning.record({fused(4096, "8.16.4r:2x8.16"), Seconds{58.5e-6}});
  tuning.record({{gpu::Method::kCufft, 48, "z2z"}, Seconds{9e-6}});
  return tuning;
}

std::string text_of(const Tuning& tuning) {
  gpu::Card card;
  card.name = "4096 cores";
  return tuning_text(tuning, card);
}

TEST_CASE("a tuning file reads back, with any line ends and a byte order mark") {
  const std::string text = text_of(sample());
  const Tuning tuning = parse_tuning(text);
  CHECK(tuning.listed == sample().listed);
  CHECK(tuning.settled == sample().settled);
  CHECK(tuning.time_of(fused(4096, "8.16.4r:2x8.16")).value_or(Seconds{}).count() == Approx(58.5e-6));
  CHECK(text_of(tuning) == text);
  CHECK(parse_tuning(std::regex_replace(text, std::regex("\n"), "\r\n")) == tuning);
  CHECK(parse_tuning("\xEF\xBB\xBF" + text.substr(text.find(" 3584"))) == tuning);
}

TEST_CASE("CUDALucas, which takes each line's leading number, sees only the list") {
  const std::string text = text_of(sample());
  std::vector<long> seen;
  for (const TextLine& line : lines_of(text)) {
    if (const long k = std::strtol(std::string(line.whole).c_str(), nullptr, 10)) seen.push_back(k);
  }
  CHECK(seen == std::vector<long>{3584, 4608});
}

TEST_CASE("rows of another version, cut short, or with impossible numbers are left out") {
  CHECK(parse_tuning("fused 4096 a 1.5 " LEHMER_VERSION).timings.size() == 1);
  const std::string row =
      GENERATE("fused 4096 a 1.5 0.0.1", "fused 4096 settled - 0.0.1", "fused 4096 a 1", "-4096 1 1",
               "fused -4096 a 1.5 " LEHMER_VERSION, "fused 4294971392 a 1.5 " LEHMER_VERSION,
               "fused 4096 a 0 " LEHMER_VERSION, "fused 4096 a nan " LEHMER_VERSION, "fused 4096 a 1x " LEHMER_VERSION,
               "cpu 4096 a 1.5 " LEHMER_VERSION, "4194305 1 1");
  CAPTURE(row);
  CHECK(parse_tuning(row) == Tuning{});
}

TEST_CASE_METHOD(PlayedCard, "whatever a damaged file holds, the choice is a safe transform that the engine has") {
  CHECK(choose().ladder.size() > 1);
  const std::string good = " 3584 1 0.1\n 4480 2 0.2\n" + read_file(file().path()) + text_of(sample());
  const std::vector<std::string> pieces{"\n", " ", "-", "0", "9", "e99", "99999999999", std::string(1, '\0'), "\xFF"};
  std::mt19937 random(seed());
  for (int round = 0; round < 300; ++round) {
    std::string text = good;
    for (auto edits = 1 + random() % 30; edits > 0; --edits) {
      text.replace(random() % text.size(), random() % 4, pieces[random() % pieces.size()]);
    }
    CAPTURE(text);
    const std::string rewritten = text_of(parse_tuning(text));
    REQUIRE(text_of(parse_tuning(rewritten)) == rewritten);

    write_file(file().path(), text);
    request.kind = round % 2 == 0 ? EngineKind::kAuto : EngineKind::kCufft;
    std::uint32_t previous = 0;
    for (const auto& [method, length, variant] : choose_engine(request, kWavefront, 10, door).ladder) {
      const auto safe = door.safe_lengths(card, method, kWavefront);
      REQUIRE((length >= safe.front() && length <= safe.back() && length > std::exchange(previous, length)));
      REQUIRE((method == gpu::Method::kCufft || std::ranges::count(safe, length) == 1));
      REQUIRE((variant.empty() || std::ranges::count(door.variants(card, method, length), variant) == 1));
    }
  }
}

TEST_CASE_METHOD(PlayedCard, "an old file is kept if it is foreign or loses its list, and else only grows") {
  Tuning news;
  news.record({fused(4096, "a"), Seconds{1e-4}});
  write_file(file().path(), " 2048 1 0.1\n");
  file().add(news);
  REQUIRE(folder.files().size() == 2);
  const std::string kept = *folder.files().rbegin();
  CHECK(std::regex_match(kept, std::regex(R"(Played card fft\d{8}\.txt)")));
  CHECK(read_file(folder / kept) == " 2048 1 0.1\n");

  news.timings[0].transform.variant = "b";
  file().add(news);
  CHECK(folder.files().size() == 2);
  file().add(sample());
  CHECK(folder.files().size() == 3);
  CHECK(file().read().listed == sample().listed);
  CHECK(file().read().timings.size() == 5);
}

TEST_CASE_METHOD(PlayedCard, "a pipe of the file's name is not waited for") {
  REQUIRE(mkfifo(file().path().c_str(), 0600) == 0);
  CHECK(file().read() == Tuning{});
}

}  // namespace
}  // namespace lehmer::test
