// Flags, the ini file, keys and the reports that they lay out. What a user sees of them is in program_test.cpp.
#include <fmt/chrono.h>
#include <gmpxx.h>

#include <algorithm>
#include <random>
#include <regex>
#include <stdexcept>

#include "cli/arguments.hpp"
#include "cli/ini_file.hpp"
#include "cli/keys.hpp"
#include "cli/output_codes.hpp"
#include "cli/progress_text.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/mangle.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

Settings parse(const Words& words, const Settings& ini = {}) { return std::get<Settings>(parse_arguments(words, ini)); }

template <class Action>
Action action_of(const Words& words) {
  return std::get<Action>(parse(words).command.action);
}

RunPolicy policy_of(const Settings& settings) {
  RunPolicy policy;
  settings.apply_to(policy);
  return policy;
}

/// Every key that has an effect, and none at its default.
constexpr const char* kEveryKey =
    "WorkFile=w.txt\nResultsFile=r.txt\nWaitForWork=1\nUserName=ann\nComputerName=box\nDeviceNumber=2\nPrintDeviceInfo="
    "1\n"
    "FFTLength=4096K\nErrorLimit=35\nPolite=1\nPoliteValue=64\nCheckpointIterations=100000\nSaveAllCheckpoints=1\n"
    "SaveFolder=kept\nReportIterations=10000\nInteractive=1\nProofPower=7\nProofDiskMiB=900\nStage2MemoryMiB=800\n"
    "Stages=1\nStopAfterFactor=2\nOutputHInterval=-1\nOutputHeader=a  b\nOutputString=%i\n";

std::string listing(const Settings& settings) {
  std::string text;
  for (const std::string& line : ini_lines(settings)) text += line + '\n';
  return text;
}

TEST_CASE("an exponent alone takes every default") {
  const Words words = GENERATE(Words{"127"}, Words{"ll", "127"}, Words{"0127"}, Words{"--", "127"});
  CHECK(action_of<OneJob>(words).order == Order(LucasOrder{127}));
  CHECK_FALSE(action_of<OneJob>(words).iterations);
  CHECK(listing(parse(words)) == listing({}));
}

TEST_CASE("flags may stand anywhere") {
  Words words{"--engine=cufft", "-d", "1", "-f", "4M", "--shift", "0", "--iterations", "9", "--dir", "ll", "--json"};
  words.insert(words.begin() + GENERATE(5, 12), "127");
  words.insert(words.begin() + GENERATE(0, 3), "ll");
  const Settings settings = parse(words);
  const auto& test = std::get<OneJob>(settings.command.action);
  CHECK((test.order == Order(LucasOrder{127, 0}) && test.iterations == 9U));
  CHECK(settings.command.engine.kind == EngineKind::kCufft);
  CHECK(settings.cards.only_number() == 1);
  CHECK(settings.command.engine.length == 4194304U);
  CHECK(settings.command.folder() == "ll");
  CHECK(settings.json);
}

TEST_CASE("CUDALucas's flags set what its keys do, but force where those only suggest") {
  const Settings ini = parse_ini(kEveryKey, "ini").settings;
  const Settings flags = parse({"-d", "2",     "-info",    "-k",  "-c",  "100000",  "-x", "10000", "-e",   "35",
                                "-f", "4096K", "-threads", "256", "128", "-polite", "64", "-s",    "kept", "w.txt"});
  for (const Settings& settings : {ini, flags}) {
    const RunPolicy policy = policy_of(settings);
    CHECK((settings.cards.only_number() == 2 && settings.command.show_card && settings.interactive));
    CHECK((policy.save_every.iterations == 100000 && policy.report_every.iterations == 10000));
    CHECK((policy.roundoff_limit == 0.35 && policy.polite_iterations == 64 && policy.copies_folder == "kept"));
    CHECK(settings.command.work_file == "w.txt");
  }
  CHECK((flags.command.engine.length && !flags.command.engine.hint && flags.save_every.at_least == Seconds(0)));
  CHECK((ini.command.engine.hint && !ini.command.engine.length && ini.save_every.at_least == Seconds(60)));
  CHECK(listing(parse({}, ini)) == kEveryKey);
  CHECK(policy_of(parse({"-polite", "0"}, ini)).polite_iterations == 0);
  CHECK(policy_of(parse({"-e", "47"})).roundoff_limit == RunPolicy().roundoff_limit);
  CHECK(parse({"--worker", "3"}, ini).command.results_file == "results-3.txt");
}

TEST_CASE("CUDALucas's modes take their numbers") {
  CHECK_FALSE(action_of<SelfTest>({"-r", "-d", "0"}).thorough);
  CHECK(action_of<SelfTest>({"-r", "1"}).thorough);
  CHECK(action_of<MemTest>({"-memtest"}).blocks == 0);
  CHECK(action_of<MemTest>({"-memtest", "40", "3"}).passes == 3);
  const auto lengths = action_of<Bench>({"-cufftbench", "1024", "8192", "5"});
  CHECK((!lengths.variants && lengths.numbers.first_k == 1024 && lengths.numbers.last_k == 8192));
  const auto variants = action_of<Bench>({"-threadbench", "0", "4096", "5", "9"});
  CHECK((variants.variants && variants.numbers.passes == 5 && variants.numbers.mode == 9));
}

TEST_CASE("each command gives its order, and takes only its own flags") {
  const auto order = [](const Words& words) { return action_of<OneJob>(words).order; };
  CHECK(order({"prp", "11", "--known-factors", "23, 89"}) == Order(PrpOrder{11, ResidueType::kCofactor, {23, 89}}));
  CHECK(order({"pm1", "11", "--b1", "2.5e5", "--b2=0", "--factored-bits", "7"}) == Order(Pm1Order{11, 250000, 0, 7}));
  CHECK(order({"tf", "4294967291", "60", "61"}) == Order(TrialOrder{4294967291, 60, 61}));
  CHECK(order({"ecm", "2^99-1", "--b1", "11E6", "--curves", "2"}) ==
        Order(EcmOrder{.number = "2^99-1", .b1 = 11000000, .curves = 2}));
  CHECK(action_of<VerifyProof>({"verify", "1.proof"}).file == "1.proof");
  CHECK(parse({"status", "w.txt"}).command.work_file == "w.txt");
  for (const Words& words : std::vector<Words>{{"tf", "11", "60"},
                                               {"ecm", "99"},
                                               {"prp", "11", "--shift", "1"},
                                               {"pm1", "11", "--b1", "2.55e1"},
                                               {"pm1", "11", "--b1", "2e19"},
                                               {"pm1", "11", "--b1", "e5"},
                                               {"pm1", "11", "--b1", ".e5"},
                                               {"--b1", "5"},
                                               {"status", "11"},
                                               {"status", "-r"}}) {
    CAPTURE(words);
    CHECK_THROWS_AS(parse(words), std::invalid_argument);
  }
}

TEST_CASE("a card is found by its UUID or address, in whatever order the cards are listed") {
  std::vector<gpu::Card> cards(2);
  const bool swapped = GENERATE(false, true);
  cards[1].index = 1;
  cards[swapped ? 1 : 0].uuid = "GPU-ab12-34";
  cards[swapped ? 1 : 0].pci_address = "0000:3b:00.0";
  cards[swapped ? 0 : 1].uuid = "GPU-ab56-78";
  cards[swapped ? 0 : 1].pci_address = "0001:3b:00.0";
  const auto pick = [&](const std::string& names) {
    std::string picked;
    for (const gpu::Card& card : parse({"-d", names}).cards.pick(cards)) picked += card.uuid.substr(6, 2);
    return picked;
  };
  CHECK(pick("GPU-ab56-78, gpu-AB1,3B:00,00000001:3B:00.0") == "56121256");
  CHECK(pick("ALL") == pick("0,1"));
  CHECK_THROWS_WITH(pick("GPU-ab"), ContainsSubstring("more than one"));
  for (const char* names : {"0,2", "GPU-c", "3c:00.0"}) CHECK_THROWS_WITH(pick(names), ContainsSubstring("no device"));
  for (const char* names : {"", ",", "0,,1", "all,0", "GPU-", "3b:00.1", "1:2:3:4", "99999999999"}) {
    CHECK_THROWS_WITH(pick(names), ContainsSubstring("the device must be"));
  }
  std::mt19937 random(test::seed());
  for (int round = 0; round < 2000; ++round) {
    try {
      const auto picked = CardList("it", test::mangled("1,GPU-ab12,0000:3b:00.0", random)).pick(cards);
      REQUIRE(!picked.empty());
    } catch (const std::invalid_argument& refusal) {
      REQUIRE_THAT(refusal.what(), !ContainsSubstring("\n"));
    }
  }
}

TEST_CASE("the man page has every flag and command of the help") {
  const std::string page =
      std::regex_replace(read_file(std::filesystem::path(__FILE__).parent_path() / "../../src/package/lehmer.1.in"),
                         std::regex(R"(\\)"), "");
  const std::string help = std::get<Reply>(parse_arguments({"-h"})).text;
  const std::regex entry("\n  (?:-.,)?([-a-z][-a-z0-9]+)");
  const std::sregex_iterator first(help.begin(), help.end(), entry);
  CHECK(std::distance(first, {}) > 40);
  for (auto match = first; match != std::sregex_iterator(); ++match) CHECK_THAT(page, ContainsSubstring(match->str(1)));
}

TEST_CASE("lengths take K and M in either case, and cannot overflow") {
  for (const char* text : {"2097152", "2048K", "2048k", "2M", "2m"}) CHECK(parse_length("it", text) == 2097152);
  for (const char* text : {"", "K", "0", "0K", "4096M", "4194304K", "1.5M", "4KK", "-4K", "4G"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_length("it", text), std::invalid_argument);
  }
}

TEST_CASE("a random text is taken as a number exactly if it is plain digits in range") {
  const std::string letters = "01234567890123456789012345678901234567890123456789 +-.xeK";
  std::mt19937 random(test::seed());
  for (int round = 0; round < 3000; ++round) {
    std::string text(random() % 23, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    const bool digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
    const mpz_class value = digits ? mpz_class(text, 10) : 0;
    CAPTURE(text);
    if (value >= 2 && value <= kMaxExponent) {
      REQUIRE(parse_unsigned("it", text, 2, kMaxExponent) == value.get_ui());
    } else {
      REQUIRE_THROWS_AS(parse_unsigned("it", text, 2, kMaxExponent), std::invalid_argument);
    }
  }
}

TEST_CASE("random words give settings, a reply, or a refusal") {
  const Words pool{"ll",      "127", "127",      "0",       "-7",    "12x", "",         "--", "-",      "--json",
                   "--shift", "-d",  "-f",       "--dir",   "4K",    "-h",  "-v",       "=",  "--dir=", "--engine",
                   "cpu",     "-r",  "-memtest", "-polite", "-info", "-s",  "-threads", "-ab"};
  std::mt19937 random(test::seed());
  int tests = 0;
  for (int round = 0; round < 1000; ++round) {
    Words words(random() % 6);
    for (std::string& word : words) word = pool[random() % pool.size()];
    CAPTURE(words);
    try {
      const auto parsed = parse_arguments(words);
      const auto* settings = std::get_if<Settings>(&parsed);
      if (const auto* test = settings != nullptr ? std::get_if<OneJob>(&settings->command.action) : nullptr) {
        REQUIRE(exponent_of(test->order) == 127);
        ++tests;
      }
    } catch (const std::invalid_argument& refusal) {
      REQUIRE(!std::string(refusal.what()).contains('\n'));
    }
  }
  CHECK(tests > 0);
}

TEST_CASE("the project's CUDALucas.ini has every key, at its built-in default") {
  const std::string text = read_file(std::filesystem::path(__FILE__).parent_path() / "../../CUDALucas.ini");
  for (const std::string& line : ini_lines({})) CHECK_THAT(text, ContainsSubstring('\n' + line + '\n'));
  const Ini ini = parse_ini(text, "ini");
  CHECK(ini.warnings.empty());
  CHECK(listing(ini.settings) == listing({}));
}

TEST_CASE("an ini gives the same settings however it was saved") {
  for (const std::string& text : test::as_users_save(kEveryKey)) {
    CAPTURE(text);
    const Ini ini = parse_ini(text, "ini");
    CHECK(listing(ini.settings) == kEveryKey);
    CHECK(ini.warnings.empty());
  }
  const Ini ini =
      parse_ini("[main]\nPolite=64 # old\nInteractive=Yes ; too\nThreads=256\nWorkFile=\"a #1\"\nFFTLength=", "ini");
  CHECK((policy_of(ini.settings).polite_iterations == 64 && ini.settings.interactive && ini.warnings.empty()));
  CHECK(ini.settings.command.work_file == "a #1");
}

TEST_CASE("an ini's stray lines get a warning, and its bad values a refusal, each with its line") {
  const Ini ini = parse_ini("# one\nDevice=1\nDeviceNumber=1\nDeviceNumber=2\nwhat\n", "ini");
  CHECK(ini.settings.cards.only_number() == 1);
  CHECK(ini.warnings == Words{"ini line 2 is ignored: the key 'Device' is unknown.",
                              "ini line 4 is ignored: DeviceNumber was set in line 3.",
                              "ini line 5 is ignored: 'what' is not Key=value."});
  for (const char* line :
       {"DeviceNumber=-1", "ReportIterations=10,000", "Interactive=2", "ErrorLimit=0.4", "ComputerName=gpuowl"}) {
    CHECK_THROWS_WITH(parse_ini(std::string("\r\n") + line, "ini"), ContainsSubstring("ini line 2: "));
  }
}

TEST_CASE("a mangled ini is refused, or gives settings that the runner and the screen can use") {
  std::mt19937 random(test::seed());
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string text = test::mangled(kEveryKey, random);
    CAPTURE(text);
    try {
      const Settings settings = parse_ini(text, "ini").settings;
      REQUIRE((settings.error_limit >= 1 && settings.error_limit <= 40 && settings.cards.size() > 0));
      REQUIRE((!settings.command.work_file.empty() && settings.layout.header_interval >= -1));
      REQUIRE_NOTHROW(expand_codes(test::mangled(Layout().line, random), {{}, 0, {}, fmt::gmtime(0)}));
      ++accepted;
    } catch (const std::invalid_argument& refusal) {
      REQUIRE_THAT(refusal.what(), ContainsSubstring("ini line "));
    }
  }
  CHECK(accepted > 0);
}

TEST_CASE("each key changes its setting, and the run's policy with it") {
  const test::TempFolder folder;
  Settings settings = parse({"--dir", folder.path()});
  RunPolicy policy;
  Log log;
  Console console;
  Screen screen(false, settings.layout, console, log);
  const auto press = [&](const std::string& keys) {
    std::string answer;
    for (const char key : keys) answer = press_key(key, settings, policy, screen);
    return answer;
  };
  press("pOsTTtyIiiF\n");
  CHECK((policy.polite_iterations == 100 && policy.copies_folder == folder / "savefiles"));
  CHECK((policy.save_every.iterations == 200000 && policy.report_every.iterations == 5000));
  CHECK((policy.roundoff_limit == 0.38 && policy.length_change == LengthChange::kLonger));
  press("psf" + std::string(20, 'o'));
  CHECK((policy.polite_iterations == 0 && settings.polite_iterations == 1 && policy.copies_folder.empty()));
  CHECK(policy.length_change == LengthChange::kShorter);

  write_file(folder / "CUDALucas.ini", "OutputString=new\nErrorLimit=5");
  press("m");
  CHECK((settings.layout.line == "new" && settings.error_limit == 38));
  CHECK_THAT(press("z"), ContainsSubstring("ErrorLimit=38"));
  CHECK_THAT(press("n"), ContainsSubstring("reset"));
  for (const char key : std::string("bxWwEeRrQqUu")) CHECK_THAT(press({key}), ContainsSubstring("no effect"));
}

const Progress kHalfway{77232917, 38700000, 77232915, 0.28125, Seconds(60e-6), 4194304, 12345, "M77232917"};

TEST_CASE("a report has the iteration, residue, round-off, speed and time left") {
  CHECK(report_line(kHalfway, 0xabc) ==
        "M77232917  50.10%  38700000/77232915  res64 0000000000000ABC  round-off 0.2812  60.0 us/iter  ETA 38:32");
}

TEST_CASE("the bar fills with the work, and fits any terminal") {
  CHECK(progress_bar(kHalfway, 79) ==
        "[####....] 50.10%  38700000/77232915  round-off 0.2812  60.0 us/iter  ETA 38:32");
  for (std::size_t columns = 0; columns < 200; ++columns) REQUIRE(progress_bar(kHalfway, columns).size() <= columns);
}

TEST_CASE("times show only the units that they need") {
  CHECK(duration_text(Seconds(7.4)) == "0:07");
  CHECK(duration_text(Seconds(3599.7)) == "1:00:00");
  CHECK(duration_text(Seconds(400 * 86400 + 3723)) == "400d 01:02:03");
}

TEST_CASE("output codes have CUDALucas's widths, and cut decimals off") {
  const Report report{kHalfway, 0xabc, Seconds(90061.987), fmt::gmtime(1700000000)};
  CHECK(expand_codes(Layout().line, report) ==
        "|  Nov 14  22:13:20  |  M77232917  38700000  0x0000000000000abc  |  4096K  0.28125   0.0600 90061.98s  |      "
        "  38:32  50.10%  |");
  CHECK(expand_codes("%a %y %z|%p|%F|%o|%R|%C|%Q0|%x1|%d|%N", report) ==
        "Tue 23 GMT| 77232917| 4194304|    12345|0x0000000000000ABC|  1:01:01:02|16666|0.2|  50.10817|lehmer "
        "v" LEHMER_VERSION);
  CHECK(expand_codes("%j {} 100%", report) == "%j {} 100%");
}

}  // namespace
}  // namespace lehmer
