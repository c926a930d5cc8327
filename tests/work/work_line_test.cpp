// The grammar of work lines, and the jobs that a line takes.
#include "work/work_line.hpp"

#include <stdexcept>

#include "app/assignment.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/job_status.hpp"
#include "work/mangle.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

using Catch::Matchers::ContainsSubstring;

#define AID "0123456789ABCDEF0123456789ABCDEF"
#define OTHER_AID "11111111111111111111111111111111"

WorkLine line_of(const std::string& text) { return parse_work_line(text).value_or(WorkLine()); }

/// A line of each form, without an id.
std::vector<std::pair<std::string, Order>> samples() {
  return {
      {"Test=77232917,76,0", LucasOrder{77232917}},
      {"PRP=3021377", PrpOrder{3021377}},
      {"PRPDC=1,2,3021377,-1,75,1.3,3,4", PrpOrder{3021377, ResidueType::kStrongVariant}},
      {R"(PRP=1,2,16582879,-1,"1628121653153521")",
       PrpOrder{16582879, ResidueType::kCofactor, {mpz_class("1628121653153521")}}},
      {R"(PRP=1,2,17481323,-1,99,0,3,5,"34962647")", PrpOrder{17481323, ResidueType::kCofactor, {34962647}}},
      {"Cert=1,2,136279841,-1,133086", CertOrder{136279841, 133086}},
      {"Pminus1=1,2,160575647,-1,900000,32000000,79", Pm1Order{160575647, 900000, 32000000, 79}},
      {R"(Pminus1=1,2,1009,-1,500,0,"3454817,198582684439")",
       Pm1Order{.p = 1009, .b1 = 500, .known_factors = {3454817, mpz_class("198582684439")}}},
      {"Pfactor=1,2,160575647,-1,77.5,1.3", Pm1Order{160575647, {}, {}, 77.5, 1.3}},
      {"Pfactor=160575647,77,0", Pm1Order{160575647, {}, {}, 77, 1.3}},
      {"PFactor=9973", Pm1Order{9973}},
      {"Pfactor=1,2,9973,-1,40,0", Pm1Order{9973, {}, {}, 40, 1}},
      {"Pminus1=1,2,9973,-1,50000,1", Pm1Order{9973, 50000, 50000}},
      {"Factor=136279841,70", TrialOrder{136279841, 70, 73}},
      {"Factor=1000003,50.9,0", TrialOrder{1000003, 50, 56}},
      {"Factor=10007,20", TrialOrder{10007, 20, 40}},
      {R"(Factor=10007,10.5,36.0,"240169")", TrialOrder{10007, 10, 36, {240169}}},
      {"ECM2=1,2,4096,1,50000,1,100", EcmOrder{.p = 4096, .b1 = 50000, .b2 = 50000, .curves = 100, .plus_one = true}},
      {"Factor=4294967291,70,72", TrialOrder{4294967291, 70, 72}},
      {"ECM2=1,2,1277,-1,50000", EcmOrder{.p = 1277, .b1 = 50000, .curves = 100}},
      {R"(ECM=1,2,1009,-1,50000,5000000,3,"3454817")",
       EcmOrder{.p = 1009, .known_factors = {3454817}, .b1 = 50000, .b2 = 5000000, .curves = 3}},
  };
}

TEST_CASE("work lines are read as CUDALucas, Prime95 and AutoPrimeNet write them") {
  const auto reads = [](const char* text, Exponent p, const char* aid = "", std::optional<std::uint32_t> hint = {}) {
    CAPTURE(text);
    WorkLine line = parse_work_line(text).value_or(WorkLine());
    line.factor_first.reset();
    CHECK(line == WorkLine{LucasOrder{.p = p, .second_test = text[0] == 'D'}, aid, hint});
  };
  reads("Test=77232917", 77232917);
  reads("DoubleCheck=" AID ",77232917,76,1", 77232917, AID);
  reads("Test=0123456789abcdef0123456789abcdef,77232917,74.5,0", 77232917, AID);
  reads("Test=" OTHER_AID ",M77232917", 77232917, OTHER_AID);
  reads("Test=1,4m,76,77232917," AID, 77232917, AID, 4 << 20);
  reads("Test=" AID ",FFT2=4096K,77232917,76,1", 77232917, AID, 4 << 20);
  reads("Test=n/a,77232917, // mine", 77232917);
  reads("Test=0,77232917 # mine, 99999989", 77232917);
  reads("Test=ABC123,77232917\\\\ mine", 77232917, "ABC123");
  reads("B1=1000000,B2=30000000;Test=77232917", 77232917);
  reads("Test=61,67,1", 61);
  reads("Test=9999991,64,1,512K", 9999991, "", 512 << 10);
  for (const char* text : {"", " ", "# Test=127", "//", "\\\\ note", "; note", "[Worker #1]"}) {
    CHECK_FALSE(parse_work_line(text));
  }
}

TEST_CASE("a line that is bad or in doubt is refused") {
  for (const char* text : {"127",
                           "Test",
                           "Test=",
                           "Test=N/A",
                           "Test=-127",
                           "Test=12x",
                           "Test=2147483659",
                           "Test=1,257,787",
                           "Test=1.257.787",
                           "Test=1 257 787",
                           "Test=110503,132049",
                           "Test=8624e,73,1",
                           "Test=86243,4K,8K",
                           "Test=ABC,DEF,86243",
                           "Test=86243,4KB",
                           "Tset=86243",
                           "PRP=3,2,86243,-1",
                           "Factor=86243,60",
                           "Test=4423,9689",
                           "Factor=N/A,X,1277,20,22"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_work_line(text), std::invalid_argument);
  }
}

TEST_CASE("every kind of line is read with or without an id, however it was saved") {
  for (const auto& [bare, order] : samples()) {
    for (const std::string id : {"", "N/A,", AID ",", AID ",FFT2=4M,"}) {
      for (const std::string& text : test::as_users_save(std::string(bare).insert(bare.find('=') + 1, id) + '\n')) {
        CAPTURE(text);
        const WorkLine line = line_of(std::string(lines_of(text).front().text));
        REQUIRE((line.order == order && line.aid == (id.size() > 4 ? AID : "")));
      }
    }
  }
}

TEST_CASE("what is not supported is named, and never run as other work") {
  for (const auto& [text, reason] :
       std::vector<std::pair<const char*, const char*>>{{"PRP=1,2,127,1", "1,2,127,1"},
                                                        {"PRP=1,3,127,-1", "only 1,2,p,-1"},
                                                        {"PRP=1,2,127,-1,99,0,5,1", "the base 5"},
                                                        {"PRP=1,2,127,-1,99,0,3,6", "residue type 6"},
                                                        {"PRP=1,2,127,-1,99,0,3,1,7", "one too many"},
                                                        {R"(PRP=1,2,11,-1,"23)", "one pair of quotes"},
                                                        {R"(PRP=1,2,11,-1,"23,x")", "decimal number"},
                                                        {"Pminus1=1,2,127,-1,100,9000,60,5000", "starts above B1"},
                                                        {"Pminus1=1,2,127,-1,100", "too few fields"},
                                                        {"Pminus1=1,2,127,-1,1x5,0", "B1 must be"},
                                                        {"ECM2=1,2,127,3,50000", "and 1,2,n,1"},
                                                        {"Cert=1,2,127,-1", "too few fields"},
                                                        {"ECM2=1,2,1277,-1,250,000", "comma between its digits"},
                                                        {"Factor=1277,20,25,30", "one too many"},
                                                        {"ECMSTAGE2=1,2,127,-1,file", "keyword is unknown"}}) {
    CHECK_THROWS_WITH(parse_work_line(text), ContainsSubstring(reason));
  }
}

TEST_CASE("a thousands separator is named in every numeric field") {
  for (const char* text :
       {"Test=0123456789ABCDEF0123456789ABCDEF,19,013", "Test=M19,013,1", "Test=77,232,917,76,1", "Test=13466,917",
        "Test=86243,4,096K", "PRP=3,021,377", "PRP=1,2,86,243,-1", "PRP=FFT2=4,096K,1,2,86243,-1",
        "Cert=1,2,136279841,-1,133,586", "Factor=M1277,257,20,22", "Factor=1,277,20,25", "Factor=11,213,20",
        "Pfactor=9,973,1", "Pminus1=1,2,9973,-1,250,500,9000000", "Pminus1=1,2,9973,-1,50000,5,250,500",
        "ECM2=1,2,1277,-1,11,500", "ECM2=1,2,1277,-1,11000,100,250", "ECM2=1,2,1277,-1,11000,0,1,500",
        "B1=1,250,500;Test=86243,60,0"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(parse_work_line(text), ContainsSubstring("comma between its digits"));
  }
  for (const char* text :
       {"ECM2=N/A,1,2,1277,-1,50000,5000000,150", "ECM2=1,2,1277,-1,2000,200000,100", "ECM2=1,2,1277,-1,50000,0,150"}) {
    CAPTURE(text);
    CHECK_NOTHROW(parse_work_line(text));
  }
  std::mt19937 random(test::seed());
  for (int round = 0; round < 300; ++round) {
    const std::string digits = std::to_string(1000 + random() % (round % 2 == 0 ? 100'000 : 1'000'000'000));
    std::string grouped = digits;
    for (std::size_t end = digits.size(); end > 3; end -= 3) grouped.insert(end - 3, ",");
    for (std::string text : {"Test=@", "Test=M@,60,1", "PRP=@", "PRP=1,2,@,-1", "Cert=1,2,127,-1,@", "Pfactor=@",
                             "Factor=@,20", "Factor=M@,20,22", "Pminus1=1,2,127,-1,@,0", "Pminus1=1,2,127,-1,1000,@",
                             "ECM2=1,2,127,-1,@", "ECM2=1,2,127,-1,1000,@", "ECM2=1,2,127,-1,1000,0,@"}) {
      text.replace(text.find('@'), 1, grouped);
      CAPTURE(text);
      REQUIRE_THROWS_WITH(parse_work_line(text), ContainsSubstring("comma between its digits"));
    }
  }
}

TEST_CASE("a typing error in a work line is named") {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {"Test=127 ; mine", "semicolon"},
           {"Test=86243;60;1", "semicolon"},
           {"Factor=86243\t50\t52", "a tab between digits"},
           {R"(Pminus1="1,2,263,-1,4000,20000")", "only known factors are quoted"},
           {"PRP=1,2,11,-1,\u201c23\u201d", "smart or single quotes"},
           {"PRP=1,2,11,-1,\x93"
            "23\x94",
            "outside ASCII"},
           {"PRP=1,2,11,\u2013"
            "1",
            "dash"},
           {"Test=1e3", "'1E3' is in scientific notation"},
           {"B1=2.5e5;Test=86243", "scientific notation"},
           {"Pminus1=1,2,127,-1,1E+05,0", "scientific notation"},
           {std::string(9, '\0') + "Test=127", "zero bytes"},
           {std::string(70000, '1'), "at most 65536"}}) {
    CHECK_THROWS_WITH(parse_work_line(text), ContainsSubstring(cause));
  }
}

TEST_CASE("a line's jobs come in turn, and each leaves every other byte of it alone") {
  const test::TempFolder folder;
  Command command;
  command.engine.folder = folder.path();
  command.level_by_level = true;
  const auto course = [&](std::string text) {
    for (std::string jobs;;) {
      const Assignment next = next_job(line_of(text), command);
      jobs += job_name(next.order) + ' ';
      if (next.amendment.empty()) return jobs + text;
      text = amend_work_line(text, next.amendment);
    }
  };
  CHECK(course("test = 9689, 10, 0 # 0\r\n") == "pm1-9689 ll-9689 test = 9689, 10, 1 # 0\r\n");
  CHECK(course("B1=500,B2=9000;PRP=1,2,9689,-1,60,1.3,3,1") ==
        "pm1-9689-500-to9000 prp-9689 B1=500,B2=9000;PRP=1,2,9689,-1,60,0,3,1");
  CHECK(course("Factor=N/A,50804297,68,70") == "tf-50804297-68-69 tf-50804297-69-70 Factor=N/A,50804297,69,70");
}

TEST_CASE("a mangled line is refused, or has its exponent in it and can be amended") {
  std::mt19937 random(test::seed());
  auto lines = samples();
  lines.emplace_back("B1=5,B2=9;Test=" AID ",77232917,76,0,4096K", Order());
  for (int round = 0; round < 20000; ++round) {
    const std::string text = test::mangled(lines[round % lines.size()].first, random);
    CAPTURE(text);
    std::optional<WorkLine> line;
    try {
      line = parse_work_line(text);
    } catch (const std::invalid_argument& refusal) {
      REQUIRE_THAT(refusal.what(), !ContainsSubstring("\n"));
    }
    if (!line) continue;
    REQUIRE_THAT(text, ContainsSubstring(std::to_string(exponent_of(line->order))));
    if (!line->factor_first) continue;
    const WorkLine after = line_of(amend_work_line(text, std::holds_alternative<LucasOrder>(line->order) ? "1" : "0"));
    REQUIRE((after.order == line->order && after.aid == line->aid && !after.factor_first));
  }
}

TEST_CASE("a status file is read back, and a mangled one gives sane figures or none") {
  const JobStatus status{
      {127, 5, 125, 0, Seconds(1e-3), 8, 0, "M127", {.name = "\"1\""}, "fused", 2}, {"card", "", ""}, Seconds(9)};
  const std::string text = encode_status(status);
  CHECK(encode_status(decode_status(text).value_or(JobStatus())) == text);
  std::mt19937 random(test::seed());
  for (int round = 0; round < 1000; ++round) {
    const JobStatus read = decode_status(test::mangled(text, random)).value_or(status);
    REQUIRE((time_left(read.progress) >= Seconds::zero() && read.time_left >= Seconds::zero()));
  }
}

}  // namespace
}  // namespace lehmer
