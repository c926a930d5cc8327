// Uses the C library's heap, as GMP's default functions do, so earlier blocks stay valid.
#include "engine/gmp_allocator.hpp"

#include <gmp.h>

#include <cstddef>
#include <cstdlib>
#include <utility>

namespace lehmer {
namespace {

constinit void (*out_of_memory_handler)() = nullptr;

void* reallocate_block(void* block, std::size_t /*old_bytes*/, std::size_t bytes) {
  void* const result = std::realloc(block, bytes);  // NOLINT(cppcoreguidelines-no-malloc): GMP frees it with free().
  if (result != nullptr) return result;
  if (out_of_memory_handler != nullptr) out_of_memory_handler();
  std::abort();
}

void* allocate_block(std::size_t bytes) { return reallocate_block(nullptr, 0, bytes); }

}  // namespace

void install_gmp_allocator() {
  static constinit bool is_installed = false;
  if (!std::exchange(is_installed, true)) mp_set_memory_functions(allocate_block, reallocate_block, nullptr);
}

void set_gmp_out_of_memory_handler(void (*handler)()) {
  install_gmp_allocator();
  out_of_memory_handler = handler;
}

}  // namespace lehmer
