// CLI11 sorts the words into flags and values. Numbers are read by us, since CLI11 would take "010" for eight.
#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <stdexcept>
#include <utility>

#include "app/served_files.hpp"
#include "cli/verbs.hpp"
#include "work/result_json.hpp"
#include "work/user_text.hpp"
#include "work/work_line.hpp"

namespace lehmer {
namespace {

using Word = const std::string&;
using Words = std::vector<std::string>;

constexpr const char* kFooter = R"(Long flags take one dash or two, as in -info. Flags beat CUDALucas.ini.

Examples:
  lehmer 1257787                                test 2^1257787-1; stop with Ctrl-C, repeat to resume
  lehmer                                        do every line of worktodo.txt
  lehmer -d all --wait                          the same on every card, and wait for more
  lehmer status                                 how far the jobs are, and when they will be done
  lehmer ll 77232917 --iterations 10000 --json  residue and speed of 10000 iterations
  lehmer prp 1257787                            a probable-prime test, with a proof
  lehmer tf 136279841 60 70                     look for factors of 60 to 70 bits
  lehmer -r                                     test the card and this build

Exit status: 0 finished or stopped cleanly, 1 something failed, 2 bad input.)";

constexpr const char* kOnlyOne = "give only one exponent, work file or mode";
constexpr int kMostFactoredBits = 99;
constexpr int kLargestWorker = 2'000'000'000;
constexpr const char* kStatus = "status";

[[noreturn]] void refuse(const std::string& reason) { throw std::invalid_argument(reason + "; see lehmer -h"); }

EngineKind parse_engine(Word word) {
  const std::map<std::string, EngineKind> kinds{{"auto", EngineKind::kAuto},
                                                {"fused", EngineKind::kFused},
                                                {"cufft", EngineKind::kCufft},
                                                {"cpu", EngineKind::kCpu}};
  const auto found = kinds.find(word);
  if (found != kinds.end()) return found->second;
  throw std::invalid_argument("--engine must be auto, fused, cufft or cpu, not " + quote(word));
}

std::uint64_t parse_res64(std::string_view word) {
  constexpr std::size_t kRes64Digits = 16;
  const std::string_view digits = word.substr(word.starts_with("0x") || word.starts_with("0X") ? 2 : 0);
  const char* const end = digits.data() + digits.size();
  std::uint64_t value = 0;
  if (digits.size() == kRes64Digits && std::from_chars(digits.data(), end, value, 16).ptr == end) return value;
  throw std::invalid_argument("--expect must be a res64 of 16 hex digits, not " + quote(word));
}

/// Parses the value of --inject-fault: K or K:SITE.
void parse_fault(std::string_view word, Settings& settings) {
  const std::size_t colon = word.find(':');
  settings.inject_fault = parse_unsigned("--inject-fault", word.substr(0, colon), 0, UINT64_MAX);
  if (colon == std::string_view::npos) return;
  const std::string_view site = word.substr(colon + 1);
  const auto* const found = std::ranges::find(kFaultSiteNames, site);
  if (found == kFaultSiteNames.end()) {
    throw std::invalid_argument(fmt::format("the SITE of --inject-fault must be one of {}, not {}",
                                            fmt::join(kFaultSiteNames, ", "), quote(site)));
  }
  settings.fault_site = static_cast<FaultSite>(found - kFaultSiteNames.begin());
}

/// One of a mode's numbers; 0 if it was left out.
std::uint32_t number_at(const Words& words, std::size_t place) {
  if (place >= words.size()) return 0;
  return parse_number<std::uint32_t>("each number", words[place], 0, std::numeric_limits<std::int32_t>::max());
}

class Parser {
 public:
  explicit Parser(Settings settings) : settings_(std::move(settings)) {
    app_.set_version_flag("-v,--version", fmt::format("{} {}", kProgramName, program_version()));
    app_.footer(kFooter);
    app_.allow_extras();
    app_.fallthrough();
    add_general_flags();
    add_job_flags();
    add_cudalucas_flags();
    add_modes();
    const auto take = [this](Word word) { subjects_.push_back(word); };
    app_.add_option_function<std::string>("P", take, "The exponent, a prime; or a work file")->type_name("");
    for (const Verb& verb : verbs()) add_command(verb.name, verb.subjects, verb.help);
    add_command(kStatus, "[WORKFILE]", "the progress of every job in the folder, and the time to finish");
    app_.require_subcommand(0, 1);
  }

  std::variant<Settings, Reply> parse(Words words) {
    for (std::string& word : words) word = with_two_dashes(word);
    try {
      app_.parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
      app_.clear();  // Else a command that was named would show its own help, which lacks the shared flags.
      return Reply{app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return Reply{std::string(version.what()) + '\n'};
    } catch (const CLI::ParseError& error) {
      refuse(error.what());
    }
    for (Word extra : app_.remaining(/*recurse=*/true)) {
      if (extra == "--") continue;
      if (extra.starts_with('-')) refuse("unknown flag " + quote(extra));
      subjects_.push_back(extra);
    }
    choose_action();
    return settings_;
  }

 private:
  /// CLI11 would read CUDALucas's "-info" as -i with the value "nfo", and so a mistyped "-saveall" as -s.
  [[nodiscard]] std::string with_two_dashes(Word word) const {
    const auto is_letter = [&](std::size_t place) {
      return std::isalpha(static_cast<unsigned char>(word[place])) != 0;
    };
    if (word.size() < 3 || word[0] != '-' || !is_letter(1) || !is_letter(2)) return word;
    if (app_.get_option_no_throw('-' + word.substr(0, word.find('='))) == nullptr)
      refuse("unknown flag " + quote(word));
    return '-' + word;
  }

  void add_command(const std::string& name, std::string_view subjects, std::string_view help) {
    app_.add_subcommand(name, fmt::format("{} {}: {}", name, subjects, help))
        ->add_option_function<Words>(
            "WORDS", [this](const Words& words) { subjects_.insert(subjects_.end(), words.begin(), words.end()); });
  }

  CLI::Option* add(const char* name, const char* value, const char* help, const std::function<void(Word)>& take) {
    return app_.add_option_function<std::string>(name, take, help)->type_name(value)->group(group_);
  }

  CLI::Option* add_switch(const char* name, bool& value, const char* help) {
    return app_.add_flag_callback(name, [&value] { value = true; }, help)->group(group_);
  }

  CLI::Option* add_list(const char* name, const char* values, int least, int most, const char* help,
                        const std::function<void(const Words&)>& take) {
    CLI::Option* const option = app_.add_option_function<Words>(name, take, help)->group(group_);
    if (least == 0) option->default_str("0");
    return option->expected(least, most)->allow_extra_args(false)->option_text(values);
  }

  void add_general_flags() {
    group_ = "Options";
    add("--engine", "NAME", "auto (the default), fused, cufft or cpu",
        [&](Word word) { command_.engine.kind = parse_engine(word); });
    add("--dir", "FOLDER", "Where the ini, work, result and checkpoint files are; default: here",
        [&](Word word) { command_.engine.folder = parse_path("--dir", word); });
    add_switch("--json", settings_.json, "Print only JSON on standard output, and the rest on standard error");
    add("--worker", "N", "Serve AutoPrimeNet's worktodo-N.txt and results-N.txt",
        [&](Word word) { set_worker(command_, parse_number("--worker", word, 0, kLargestWorker)); });
    add_switch("--wait", command_.wait_for_work,
               "When the work file is empty or missing, wait for work instead of ending");
    add_switch("--checked", command_.checked,
               "Add an independent product check to a Lucas-Lehmer test, for 2 to 3 times the time");
    add_switch("--double-check", command_.double_check,
               "Run two Lucas-Lehmer tests side by side, on different shifts and engines");
    add("--proof-power", "N", "The power of PRP proofs, 1 to 13; 0: none; default: to suit the exponent and the disk",
        [&](Word word) { command_.proof_power = parse_proof_power("--proof-power", word); });
    add("--residues-every", "N", "Report at every Nth iteration, to compare with other programs",
        [&](Word word) { settings_.report_every = {parse_iterations("--residues-every", word, 1)}; });
  }

  /// A flag that only some commands take. `verbs` has their names, with ", " between them.
  void add_for(const std::string& verbs, const char* name, const char* value, const char* help,
               const std::function<void(Word)>& take) {
    job_flags_.emplace_back(add(name, value, (verbs + ": " + help).c_str(), take), verbs);
  }

  void add_number_for(const std::string& verbs, const char* name, std::optional<std::uint64_t>& number,
                      const char* help) {
    add_for(verbs, name, "N", help, [name, &number](Word word) { number = parse_large_number(name, word); });
  }

  void add_job_flags() {
    group_ = "For one job";
    add_for("ll", "--shift", "N", "start with the residue rotated by N bits; default: at random",
            [&](Word word) { flags_.shift = parse_number<Exponent>("--shift", word, 0, kMaxExponent); });
    add_for("ll, prp", "--iterations", "N", "do only the first N iterations, and touch no file",
            [&](Word word) { job_.iterations = parse_iterations("--iterations", word, 1); });
    add_for("ll, prp", "--expect", "RES64", "fail unless the test ends on this residue",
            [&](Word word) { job_.expected = parse_res64(word); });
    add_for(
        "prp", "--residue-type", "N", "PrimeNet's type, 1 to 5; default: 1, or 5 with known factors",
        [&](Word word) { flags_.residue_type = static_cast<ResidueType>(parse_number("--residue-type", word, 1, 5)); });
    add_for("prp, pm1", "--known-factors", "F1,F2", "factors to leave out of 2^P-1",
            [&](Word word) { flags_.known_factors = parse_factors(word); });
    add_number_for("pm1, ecm", "--b1", flags_.b1, "the bound of stage 1");
    add_number_for("pm1, ecm", "--b2", flags_.b2, "the bound of stage 2; 0: no stage 2");
    add_for("pm1", "--factored-bits", "N", "how far trial factoring has gone, for the choice of bounds",
            [&](Word word) { flags_.factored_bits = parse_number("--factored-bits", word, 0, kMostFactoredBits); });
    add_number_for("ecm", "--curves", flags_.curves, "how many curves to run");
    add_number_for("ecm", "--sigma", flags_.sigma,
                   "the first curve, in GMP-ECM's parametrisation 3; default: at random");
    add_for("ecm", "--save", "FILE", "write each curve's stage 1 there, for GMP-ECM or Prime95",
            [&](Word word) { flags_.save_file = parse_path("--save", word); });
    add_for("ll, prp, verify, pm1, tf, ecm", "--inject-fault", "K[:SITE]",
            "inject a fault after iteration K; touch no file", [&](Word word) { parse_fault(word, settings_); });
    add_switch("--submit", job_.submit, "Put the result where AutoPrimeNet sends it, not in results-local.txt");
  }

  void add_cudalucas_flags() {
    group_ = "As in CUDALucas";
    add("-i", "FILE", "The ini file; default: CUDALucas.ini",
        [&](Word word) { settings_.ini = parse_path("-i", word); });
    add("-d,--device", "CARDS", "The card, from 0 (the default); all; or a list of numbers, UUIDs and PCI addresses",
        [&](Word word) { settings_.cards = {"the device", word}; });
    add_switch("--info", command_.show_card, "Describe the card first");
    add("-f", "LENGTH[K|M]", "Force the transform length, in words",
        [&](Word word) { command_.engine.length = parse_length_or_zero("-f", word); });
    add("-c", "N", "Save at every Nth iteration, besides every few minutes",
        [&](Word word) { settings_.save_every = {parse_iterations("-c", word)}; });
    add("-x", "N", "Report at every Nth iteration",
        [&](Word word) { settings_.report_every = {parse_iterations("-x", word)}; });
    add("-e", "N", "Redo work whose round-off passes N/100; default and most: 40",
        [&](Word word) { settings_.error_limit = parse_error_limit("-e", word); });
    add("-s", "FOLDER", "Keep a copy of every checkpoint there", [&](Word word) {
      settings_.save_folder = parse_path("-s", word);
      settings_.save_all = true;
    });
    add("--polite", "N", "Leave the card idle for a moment every N iterations; 0: never", [&](Word word) {
      const std::uint64_t iterations = parse_iterations("-polite", word);
      settings_.polite = iterations > 0;
      if (settings_.polite) settings_.polite_iterations = iterations;
    });
    add_switch("-k", settings_.interactive, "Take keys from the terminal; z and Enter lists them");
    add_list("--threads", "A B", 2, 2, "No effect", [](const Words& words) {
      for (std::size_t place = 0; place < words.size(); ++place) static_cast<void>(number_at(words, place));
    });
  }

  void add_modes() {
    group_ = "Instead of work";
    const auto bench = [this](const Words& words) {
      modes_.emplace_back(Bench{words.size() > 3,
                                {number_at(words, 0), number_at(words, 1), number_at(words, 2), number_at(words, 3)}});
    };
    add_list("-r", "[N]", 0, 1, "Self-test; with an N above 0, a longer one",
             [this](const Words& words) { modes_.emplace_back(SelfTest{number_at(words, 0) > 0}); });
    add_list("--memtest", "[S [N]]", 0, 2, "Test all free memory, or S times 25 MiB of it, in N passes",
             [this](const Words& words) {
               modes_.emplace_back(MemTest{number_at(words, 0), std::max(number_at(words, 1), 1U)});
             });
    add_list("--cufftbench", "S E N", 3, 3, "Time the lengths from S to E, in K, N times each", bench);
    add_list("--threadbench", "S E N M", 4, 4, "Time every variant of the fused engine at those lengths", bench);
  }

  void choose_action() {
    const std::vector<CLI::App*> named = app_.get_subcommands();
    // As in CUDALucas, a word that starts like a number is no file.
    const bool exponent = !subjects_.empty() && subjects_[0].find_first_of("+-0123456789") == 0;
    settings_.show_status = app_.got_subcommand(kStatus);
    if (settings_.show_status) {
      if (exponent || subjects_.size() > 1 || !modes_.empty()) refuse("status takes only a work file");
    } else if (!named.empty() || exponent) {
      return choose_job(named.empty() ? "ll" : named.front()->get_name());
    }
    if (subjects_.size() > 1) refuse(quote(subjects_[0]) + " is no command");
    if (modes_.size() + subjects_.size() > 1) refuse(kOnlyOne);
    for (const auto& [option, verbs] : job_flags_) {
      if (option->count() > 0) refuse(option->get_name() + " needs an exponent");
    }
    command_.work_file_given = !subjects_.empty();
    if (!subjects_.empty()) command_.work_file = parse_path("the work file's name", subjects_.front());
    if (!modes_.empty()) command_.action = modes_.front();
  }

  void choose_job(const std::string& name) {
    const Verb& verb = *std::ranges::find(verbs(), name, &Verb::name);
    const auto wanted = static_cast<std::size_t>(1 + std::ranges::count(verb.subjects, ' '));
    if (!modes_.empty() || subjects_.size() > wanted) refuse(kOnlyOne);
    if (subjects_.size() < wanted) refuse(fmt::format("give {}, as in 'lehmer {} {}'", verb.needs, name, verb.example));
    for (const auto& [option, takers] : job_flags_) {
      if (option->count() == 0 || takers.contains(name)) continue;
      refuse(fmt::format("{} is for {}, not {}", option->get_name(), takers, name));
    }
    if (verb.order == nullptr) {
      command_.action = VerifyProof{parse_path("the proof's name", subjects_.front())};
    } else {
      job_.order = verb.order(subjects_, flags_);
      command_.action = job_;
    }
    if (job_.submit && settings_.touches_no_file()) refuse("--iterations and --inject-fault leave nothing to --submit");
  }

  Settings settings_;
  Command& command_ = settings_.command;
  OneJob job_;
  JobFlags flags_;
  Words subjects_;
  std::vector<decltype(Command::action)> modes_;

  CLI::App app_{"Tests whether the Mersenne number 2^P-1 is prime, and looks for its factors.",
                std::string(kProgramName)};

  const char* group_ = "";
  std::vector<std::pair<const CLI::Option*, std::string>> job_flags_;  ///< With the commands that take each.
};

}  // namespace

std::variant<Settings, Reply> parse_arguments(const Words& words, Settings settings) {
  return Parser(std::move(settings)).parse(words);
}

}  // namespace lehmer
