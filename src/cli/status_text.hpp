// What `lehmer status` prints. docs/fleet.md lays both forms out.
#pragma once

#include <string>

#include "app/survey.hpp"

namespace lehmer {

/// A row for each job, and then a line on the whole.
[[nodiscard]] std::string status_table(const Survey& survey);
/// One object, on one line.
[[nodiscard]] std::string status_json(const Survey& survey);

}  // namespace lehmer
