// Trial factoring end to end: commands, work lines, results, and mfaktc's files.
#include <fmt/format.h>

#include "app/trial_levels.hpp"
#include "cli/user.hpp"
#include "job/checksum.hpp"

namespace lehmer::test {
namespace {

constexpr const char* kAid = "0123456789ABCDEF0123456789ABCDEF";

struct Factorer : User {
  void write_mfaktc_file(const std::string& name, const std::string& text) const {
    write(name, fmt::format("{} {:08X}", text, checksum(text)));
  }
  /// Both files that results may go to.
  [[nodiscard]] std::vector<Json> all_results() const {
    std::vector<Json> all = results();
    for (const Json& result : results("results.json.txt")) all.push_back(result);
    return all;
  }
};

TEST_CASE_METHOD(Factorer, "a Factor line gives mfaktc's result, with its checksum") {
  write("worktodo.txt", fmt::format("Factor={},100043,1,34\nFactor=100003,23,24\n", kAid));
  CHECK(run({}).status == 0);
  CHECK(read("worktodo.txt").empty());
  const std::vector<Json> all = all_results();
  REQUIRE(all.size() == 2);
  const Json& found = all[0];
  CHECK(found["status"] == "F");
  CHECK(found["factors"] == Json{"200087", "9604129", "47420383"});
  CHECK(found["aid"] == kAid);
  CHECK(found["format"] == "mfaktc");
  CHECK(!found.contains("fft-length"));
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const std::string summed =
      fmt::format("100043;TF;200087,9604129,47420383;;1;34;1;;;lehmer;{};cpu;CPU;Linux;{};{}",
                  text(found["program"]["version"]), text(found["os"]["architecture"]), text(found["timestamp"]));
  CHECK(found["checksum"] == Json{{"version", 1}, {"checksum", fmt::format("{:08X}", checksum(summed))}});
  CHECK(all[1]["status"] == "NF");
  CHECK(all[1]["rangecomplete"] == true);
  CHECK(!all[1].contains("factors"));
}

TEST_CASE_METHOD(Factorer, "StopAfterFactor=2 ends with the factor's class") {
  write("CUDALucas.ini", "StopAfterFactor=2\n");
  const Json result = run_for_json({"tf", "100043", "1", "34"});
  CHECK(result["factors"] == Json{"200087"});
  CHECK(result["rangecomplete"] == false);
  write_mfaktc_file("M100043_1-34_4620.ckp", "M100043 1 34 4620 0.24: 4000 1 47420383 7");
  CHECK(run_for_json({"tf", "100043", "1", "34"})["factors"] == Json{"47420383"});
}

TEST_CASE_METHOD(Factorer, "mfaktc.ini serves where there is no ini of ours") {
  const Words words{"tf", "100043", "1", "30"};
  write("mfaktc.ini", "#V5UserID=no\r\nGridSize=3\r\n\r\nV5UserID=me\r\nComputerID = box\r\nStopAfterFactor=2\r\n");
  const Json result = run_for_json(words);
  CHECK(result["user"] == "me");
  CHECK(result["computer"] == "box");
  CHECK(result["rangecomplete"] == false);
  write("mfaktc.ini", "GridSize=3\n\nStages=1\n\nStopAfterFactor=3\n");
  check_refused(words, 2, "mfaktc.ini line 5");
  write("CUDALucas.ini", "");
  CHECK(run_for_json(words)["rangecomplete"] == true);
}

TEST_CASE_METHOD(Factorer, "a line goes on with the range that is begun, and then ends or not at a factor") {
  const bool goes_on = GENERATE(false, true);
  write("CUDALucas.ini", fmt::format("Stages=0\nStopAfterFactor={}\n", goes_on ? 0 : 1));
  write("worktodo.txt", "Factor=100043,1,34\n");
  write_mfaktc_file("M100043_1-24_4620.ckp", "M100043 1 24 4620 0.24: 100 1 200087 7");
  CHECK(run({}).status == 0);
  CHECK(read("worktodo.txt").empty());
  const std::vector<Json> all = all_results();
  REQUIRE(all.size() == (goes_on ? 2 : 1));
  CHECK(all[0]["bithi"] == 24);
  CHECK(all[0]["factors"] == Json{"200087"});
  if (!goes_on) return;
  CHECK(all[1]["bitlo"] == 24);
  CHECK(all[1]["factors"] == Json{"47420383"});
}

TEST_CASE_METHOD(Factorer, "Stages=1 takes a level at a time, but the quick ones together") {
  Command command;
  command.engine.folder = folder.path();
  CHECK(end_of_next_trial({136279841, 75, 78}, command) == 78);
  command.level_by_level = true;
  CHECK(end_of_next_trial({136279841, 75, 78}, command) == 76);
  CHECK(end_of_next_trial({136279841, 1, 78}, command) == 68);
  CHECK(end_of_next_trial({136279841, 1, 60}, command) == 60);
  write("M136279841_75-78_4620.ckp", "");
  CHECK(end_of_next_trial({136279841, 75, 78}, command) == 78);
}

TEST_CASE_METHOD(Factorer, "bad orders for trial factoring are refused") {
  check_refused({"tf", "100001", "60", "61"}, 2, "not prime");
  check_refused({"tf", "100003", "61", "60"}, 2, "must rise");
  check_refused({"tf", "100003", "60", "60"}, 2, "must rise");
  check_refused({"tf", "100003", "60", "96"}, 2, "up to 2^95");
  check_refused({"tf", "251", "1", "20"}, 2, "from 257");
  check_refused({"tf", "136279841", "75", "76"}, 1, "GPU");
}

TEST_CASE_METHOD(Factorer, "mfaktc's checkpoint is resumed, unless a factor in it is false") {
  // The factors are in classes 1, 48 and 237.
  const std::string name = "M100043_1-34_4620.ckp";
  write_mfaktc_file(name, "M100043 1 34 4620 0.24: 100 1 200087 7");
  CHECK(run_for_json({"tf", "100043", "1", "34"})["factors"] == Json{"200087", "47420383"});
  CHECK(!files().contains(name));
  write_mfaktc_file(name, "M100043 1 34 4620 0.24: 100 1 200089 7");
  CHECK(run_for_json({"tf", "100043", "1", "34"})["factors"] == Json{"200087", "9604129", "47420383"});
}

TEST_CASE_METHOD(Factorer, "trial factoring stops on a signal, keeps mfaktc's file current, and resumes") {
  const Words words{"tf", "100043", "1", "49"};
  CHECK(run_and_stop(words, "Found the factor 9604129 of M100043.").status == 0);
  CHECK_THAT(read("M100043_1-49_4620.ckp"), StartsWith("M100043 1 49 4620 0.24: ") && ContainsSubstring("200087"));
  const Ending again = run_and_stop(words, "GHz-d/day");
  CHECK_THAT(again.out, ContainsSubstring("resumed at iteration") && !ContainsSubstring("mfaktc checkpoint"));
  CHECK(read_local_results().empty());
}

TEST_CASE_METHOD(Factorer, "a fault injected into trial factoring is caught") {
  const Json result = run_for_json({"tf", "1009", "10", "28", "--inject-fault", "3"});
  CHECK(result["factors"] == Json{"3454817"});
  CHECK(result["errors"]["checksum"] == 1);
}

}  // namespace
}  // namespace lehmer::test
