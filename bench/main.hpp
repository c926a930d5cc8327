// The entry point of each program here.
#pragma once

#include <string>
#include <vector>

namespace lehmer::bench {

/// Takes the arguments after the program's name, and tells whether all went right. What it throws is printed.
bool perform(const std::vector<std::string>& arguments);

}  // namespace lehmer::bench
