// The library headers that most sources include, which the build precompiles.
#pragma once

#include <fmt/format.h>
#include <gmpxx.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>
