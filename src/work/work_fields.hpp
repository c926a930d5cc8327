// The fields of work lines, after the keyword and in upper case. Whatever refuses throws std::invalid_argument.
#pragma once

#include <string>
#include <string_view>

#include "work/work_line.hpp"

namespace lehmer::work_fields {

struct Reading {
  WorkLine line;
  std::string_view progress{};  ///< The field that amend_work_line() sets, if the line has it.
  bool has_raised_b2 = false;   ///< The line's B2 was below its B1, and was replaced by B1.
};

/// By a factor that is found before a first test: one test, and the share of results that need a second.
inline constexpr double kFirstTestsSaved = 1.3;

[[noreturn]] void refuse(const std::string& reason);

[[nodiscard]] bool is_aid(std::string_view field);
/// A number such as 74 or 1.3.
[[nodiscard]] double parse_decimal(std::string_view what, std::string_view text, int most);

/// Test= and DoubleCheck=, whose fields CUDALucas takes in any order.
[[nodiscard]] Reading read_lucas(std::string_view text, bool second_test);

}  // namespace lehmer::work_fields
