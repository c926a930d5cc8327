// Each kind of work besides Lucas-Lehmer, killed at each change that it makes to the disk.
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "app/command.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/file_faults.hpp"
#include "work/recorder.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Json = nlohmann::json;

struct Queue : test::Recorder {
  explicit Queue(const std::string& line) {
    write_file(folder / "worktodo.txt", line + "\n");
    write_file(folder / "M127.cert", std::string(16, '\x05'));
    command.engine = {.kind = EngineKind::kCpu, .folder = folder.path()};
  }

  void run() { run_command(command, context()); }

  /// What does not depend on the clock or on chance.
  [[nodiscard]] std::vector<Json> findings() const {
    const std::string text = read_file(folder / "results.txt");
    std::vector<Json> found;
    for (const TextLine& line : lines_of(text)) {
      Json& result = found.emplace_back(Json::parse(line.text));
      const bool random_curves = result.at("worktype") == "ECM";
      for (const char* key : {"timestamp", "checksum", "shift-count", "GMP-ECM-param3"}) result.erase(key);
      if (random_curves) result = result.at("status");
    }
    for (const std::string& name : folder.files()) {
      if (name.starts_with("proof-local/")) found.emplace_back(std::hash<std::string>()(read_file(folder / name)));
    }
    return found;
  }

  test::TempFolder folder{test::TempFolder::memory()};
  Command command;
};

TEST_CASE("a kill at any step of any kind of work changes none of its results") {
  const auto [line, mark] =
      GENERATE(std::pair("Pminus1=1,2,1097,-1,3,149", "980719"), std::pair("Pminus1=1,2,1097,-1,149,149", "980719"),
               std::pair("B1=3,B2=149;PRP=1,2,1097,-1,10,1", "980719"), std::pair("Factor=1097,19,21", "980719"),
               std::pair("ECM2=1,2,263,-1,500,5000,16", "\"F\""), std::pair("Cert=1,2,127,-1,50", "sha3-hash"),
               std::pair("PRP=1,2,131,-1", "res2048"));
  Queue unbroken(line);
  unbroken.run();
  REQUIRE_THAT(unbroken.findings().at(0).dump(), Catch::Matchers::ContainsSubstring(mark));
  for (int step = 1;; ++step) {
    Queue queue(line);
    if (!test::killed_at_step(step, [&] { queue.run(); })) break;
    CAPTURE(line, step, queue.folder.files());
    queue.run();
    REQUIRE(queue.findings() == unbroken.findings());
    REQUIRE(read_file(queue.folder / "worktodo.txt").empty());
  }
}

}  // namespace
}  // namespace lehmer
