// Renames the keys. The values are judged as those of our own ini are.
#include "cli/mfaktc_ini.hpp"

#include <map>

#include "work/user_text.hpp"

namespace lehmer {

std::string translate_mfaktc_ini(std::string_view text) {
  const std::map<std::string, std::string> our_names{{"STAGES", "Stages"},
                                                     {"STOPAFTERFACTOR", "StopAfterFactor"},
                                                     {"V5USERID", "UserName"},
                                                     {"COMPUTERID", "ComputerName"}};
  std::string ours;
  std::size_t number = 1;
  bool has_stages = false;
  for (const TextLine& line : lines_of(text)) {
    const std::size_t sign = line.text.find('=');
    const auto name = our_names.find(upper_case(trimmed(line.text.substr(0, sign))));
    if (sign == std::string_view::npos || name == our_names.end()) continue;
    ours.append(line.number - number, '\n').append(name->second).append(line.text.substr(sign));
    number = line.number;
    has_stages |= name->first == "STAGES" && sign + 1 < line.text.size();
  }
  return has_stages ? ours : ours + "\nStages=1";  // mfaktc's default differs from ours.
}

}  // namespace lehmer
