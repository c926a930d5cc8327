// Files as users save them, and files that cannot be input: pipes, and those past their size limits.
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "cli/ini_file.hpp"
#include "cli/user.hpp"
#include "work/mangle.hpp"

namespace lehmer::test {
namespace {

namespace fs = std::filesystem;
using Pairs = std::vector<std::pair<std::string, std::string>>;

constexpr std::uintmax_t kHugeFileBytes = 5'000'000'000;

std::string encode_utf16(const std::string& ascii) {
  std::string bytes;
  for (const char character : ascii) bytes += {character, '\0'};
  return bytes;
}

TEST_CASE("an ini value loses its quotes and its comment") {
  for (const auto& [value, expected] : Pairs{{"\u201cout.txt\u201d", "out.txt"},
                                             {"\u2018out.txt\u2019 # note", "out.txt"},
                                             {"'out.txt'", "out.txt"},
                                             {"out.txt ;note", "out.txt"},
                                             {"out.txt\t# note", "out.txt"},
                                             {"out.txt // note", "out.txt"},
                                             {"\"a ; b #2\" ; note", "a ; b #2"},
                                             {"Jos\u00e9's results.txt", "Jos\u00e9's results.txt"},
                                             {"# note", "results.txt"}}) {
    CHECK(parse_ini("ResultsFile=" + value, "ini").settings.command.results_file == expected);
  }
  CHECK(parse_ini("ComputerName=rig#2", "ini").settings.command.computer == "rig#2");
  CHECK(parse_ini("ErrorLimit='35' #note", "ini").settings.error_limit == 35);
}

TEST_CASE("an ambiguous ini value is rejected with its line and the cause") {
  for (const auto& [line, cause] : Pairs{{"ResultsFile=out.txt;mine", "has a ; that may start a comment"},
                                         {"ResultsFile=out.txt#mine", "has a # that may start a comment"},
                                         {"ComputerName=rig #2", "has a # that may start a comment"},
                                         {"ResultsFile=\u201cout.txt", "no closing quote"},
                                         {"ResultsFile=out.txt\"", "no opening quote"},
                                         {"ResultsFile=\"out\".txt", "after its closing quote"},
                                         {"ResultsFile=out\\results.txt", "backslash"},
                                         {"ResultsFile=./worktodo.txt", "results file and the work file"},
                                         {"WorkFile=results.txt", "results file and the work file"},
                                         {"ResultsFile=worktodo.add", ".add file"},
                                         {"ResultsFile=ini", "the ini file"},
                                         {"ResultsFile=out.txt\u00a0", "non-breaking space"},
                                         {"UserName=Jos\xe9", "not valid UTF-8"},
                                         {encode_utf16("UserName=bob\r\n"), "UTF-16"}}) {
    CHECK_THROWS_WITH(parse_ini("# note\n" + line, "ini"), StartsWith("ini line 2: ") && ContainsSubstring(cause));
  }
}

TEST_CASE("a mutated quoted value is rejected, or is a part of its line") {
  std::mt19937 random(seed());
  for (int round = 0; round < 1000; ++round) {
    const std::string text = "UserName=" + mangled("\u201cJos\u00e9 #2\u201d ; 'note'", random);
    CAPTURE(text);
    try {
      const std::string user = parse_ini(text, "ini").settings.command.user;
      REQUIRE_THAT(text, ContainsSubstring(user));
    } catch (const std::invalid_argument& error) {
      REQUIRE_THAT(error.what(), StartsWith("ini line "));
    }
  }
}

TEST_CASE_METHOD(User, "lines that were appended in UTF-16 are named, and the next line runs") {
  const std::string appended = encode_utf16(GENERATE("Test=89\r\nTest=61\r\n", "Test=89\nTest=61\n"));
  write("worktodo.txt", "Test=107\n" + appended + "Test=127\n");
  const Ending ending = run({});
  CHECK_THAT(ending.out, ContainsSubstring("line 2: ") && ContainsSubstring("line 3: ") &&
                             !ContainsSubstring("line 4") && ContainsSubstring("UTF-16"));
  CHECK(results().at(1).at("exponent") == 127);
  CHECK(read("worktodo.txt") == appended);
}

TEST_CASE_METHOD(User, "a pipe, a device or a file descriptor is rejected by name") {
  REQUIRE(::mkfifo((folder / "fifo").c_str(), S_IRUSR | S_IWUSR) == 0);
  check_refused({"fifo"}, 2, "fifo is a pipe");
  check_refused({"-i", "fifo", "127"}, 2, "fifo is a pipe");
  check_refused({"-i", "/dev/zero", "127"}, 2, "/dev/zero is a device");
  check_refused({"/dev/stdin"}, 2, "/dev/stdin is a ");
  check_refused({"/dev/fd/1"}, 2, "/dev/fd/1 is a ");
  CHECK(run({"-i", "/dev/null", "127"}).status == 0);
}

TEST_CASE_METHOD(User, "the results file cannot be the work file under another name") {
  write("worktodo.txt", "Test=127\n");
  fs::create_symlink("worktodo.txt", folder / "results.txt");
  check_refused({}, 2, "both the work file and the results file");
}

TEST_CASE_METHOD(User, "a file past its size limit is rejected by name, and left as it is") {
  const std::string name = GENERATE("worktodo.txt", "CUDALucas.ini", "results.txt", "worktodo.txt.lck", "ll-127.lease");
  write("worktodo.txt", "Test=127\n");
  write(name, "");
  fs::resize_file(folder / name, kHugeFileBytes);
  const Ending ending = run({});
  CHECK(ending.status > 0);
  CHECK_THAT(ending.err, ContainsSubstring(name + " has 5000000000 bytes, more than its size limit"));
  CHECK(fs::file_size(folder / name) == kHugeFileBytes);
}

TEST_CASE_METHOD(User, "a checkpoint past its size limit is set aside unread") {
  const std::string name = GENERATE("ll-127.ckpt", "c127");
  write(name, "LEHMERCP");
  fs::resize_file(folder / name, kHugeFileBytes);
  const Ending ending = run({"127"});
  CHECK(ending.status == 0);
  CHECK_THAT(ending.out, ContainsSubstring(name + " has 5000000000 bytes, more than its size limit"));
  CHECK(fs::file_size(folder / (name + ".damaged")) == kHugeFileBytes);
}

}  // namespace
}  // namespace lehmer::test
