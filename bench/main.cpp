#include "main.hpp"

#include <cstdio>
#include <exception>

int main(int argc, char** argv) try {
  return lehmer::bench::perform({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
