// Someone who runs the real program in a folder of their own.
#pragma once

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "storage/file.hpp"
#include "support/catch.hpp"
#include "work/user_text.hpp"

namespace lehmer::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using Json = nlohmann::json;

struct User {
  [[nodiscard]] Ending run(const Words& words) const { return Program(folder.path(), words).finish(); }

  [[nodiscard]] Json run_for_json(Words words) const {
    words.emplace_back("--json");
    const Ending ending = run(words);
    CAPTURE(ending.err);
    REQUIRE(ending.status == 0);
    return Json::parse(ending.out);
  }

  [[nodiscard]] Ending run_and_stop(const Words& words, const std::string& once_shown) const {
    Program program(folder.path(), words);
    program.await(once_shown);
    program.signal(SIGTERM);
    return program.finish();
  }

  void check_refused(const Words& words, int status, const std::string& reason) const {
    const Names before = files();
    const Ending ending = run(words);
    CAPTURE(words, ending.err);
    CHECK(ending.status == status);
    CHECK(ending.out.empty());
    CHECK_THAT(ending.err, StartsWith("lehmer: ") && ContainsSubstring(reason));
    CHECK(std::ranges::count(ending.err, '\n') == 1);
    CHECK(files() == before);
  }

  /// All but the log, and the news of jobs.
  [[nodiscard]] Names files() const {
    Names names = folder.files();
    std::erase_if(names, [](const std::string& name) { return name == "lehmer.log" || name.ends_with(".status"); });
    return names;
  }

  [[nodiscard]] std::string read(const std::string& name) const { return read_file(folder / name); }
  void write(const std::string& name, const std::string& text) const { write_file(folder / name, text); }

  [[nodiscard]] std::vector<Json> results(const std::string& name = "results.txt") const {
    const std::string text = std::filesystem::exists(folder / name) ? read(name) : "";
    std::vector<Json> found;
    for (const TextLine& line : lines_of(text)) found.push_back(Json::parse(line.text));
    return found;
  }

  /// Those of command-line jobs without --submit.
  [[nodiscard]] std::vector<Json> read_local_results() const { return results("results-local.txt"); }

  TempFolder folder;
};

}  // namespace lehmer::test
