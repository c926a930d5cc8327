// The program: flags and ini in, one command run by its workers, and every error turned into one line and an exit
// status.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/ini_file.hpp"
#include "cli/log.hpp"
#include "cli/screen.hpp"
#include "cli/status_text.hpp"
#include "cli/takeover.hpp"
#include "cli/verbs.hpp"
#include "cli/workers.hpp"

namespace lehmer {
namespace {

int print(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw std::runtime_error("cannot write standard output");
  return 0;
}

int run(const std::vector<std::string>& words, Console& console, Log& log) {
  // The flags say where the ini is, and are then read again over it.
  const auto parsed = parse_arguments(words);
  if (const auto* reply = std::get_if<Reply>(&parsed)) return print(reply->text);
  const auto& flags = std::get<Settings>(parsed);
  if (!flags.touches_no_file()) log = Log(flags.command.folder(), fmt::format("lehmer {}", fmt::join(words, " ")));
  const Ini ini = read_ini(flags);
  auto settings = std::get<Settings>(parse_arguments(words, ini.settings));
  read_standard_input(settings.command);

  Screen screen(settings.json, settings.layout, console, log);
  for (const std::string& warning : ini.warnings) screen.warn(warning);
  if (settings.show_status) {
    const Survey survey = survey_folder(settings.command);
    console.drain();
    return print(settings.json ? status_json(survey) : status_table(survey));
  }
  if (takes_over_from_cudalucas(settings) && !log.mentions(kTakeoverNotice)) screen.note(std::string(kTakeoverNotice));
  return run_workers(settings, console, log);
}

}  // namespace
}  // namespace lehmer

int main(int argc, char** argv) {
  lehmer::Log log;
  return lehmer::run_with_console(
      [&](lehmer::Console& console) { return lehmer::run({argv + std::min(argc, 1), argv + argc}, console, log); },
      log);
}
