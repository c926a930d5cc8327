// mfaktc.ini, for a folder that has no ini of ours.
#pragma once

#include <string>
#include <string_view>

namespace lehmer {

/// The keys that carry over, under our names. The other lines are left empty, so that all keep their numbers.
[[nodiscard]] std::string translate_mfaktc_ini(std::string_view text);

}  // namespace lehmer
