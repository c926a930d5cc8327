// Before version 7.0.6, libecm loses four numbers with each curve, which over millions of curves is gigabytes. So the
// blocks that GMP allocates during a call are noted, and those that are left at its end are freed.
#include "math/libecm.hpp"

#include <cstring>
#include <memory>
#include <unordered_set>

#include "engine/gmp_allocator.hpp"

namespace lehmer {
namespace {

using Blocks = std::unordered_set<void*>;

/// Not null while this thread is in the library.
thread_local Blocks* noted = nullptr;

/// The functions of gmp_allocator.hpp, which end the program if memory runs out.
struct Allocator {
  void* (*allocate)(std::size_t);
  void* (*reallocate)(void*, std::size_t, std::size_t);
  void (*free)(void*, std::size_t);
} plain;

void* allocate(std::size_t bytes) {
  void* const block = plain.allocate(bytes);
  if (noted != nullptr) noted->insert(block);
  return block;
}

void* reallocate(void* old, std::size_t old_bytes, std::size_t bytes) {
  const bool was_noted = noted != nullptr && noted->erase(old) > 0;
  void* const block = plain.reallocate(old, old_bytes, bytes);
  if (was_noted) noted->insert(block);
  return block;
}

void release(void* block, std::size_t bytes) {
  if (noted != nullptr) noted->erase(block);
  plain.free(block, bytes);
}

bool watch_if_leaky() noexcept {
  if (strverscmp(ecm_version(), "7.0.6") >= 0) return false;
  install_gmp_allocator();
  mp_get_memory_functions(&plain.allocate, &plain.reallocate, &plain.free);
  mp_set_memory_functions(allocate, reallocate, release);
  return true;
}

/// Set before there is a second thread.
const bool kWatched = watch_if_leaky();

struct Noting {
  explicit Noting(Blocks& blocks) { noted = kWatched ? &blocks : nullptr; }
  Noting(const Noting&) = delete;
  Noting& operator=(const Noting&) = delete;
  ~Noting() { noted = nullptr; }
};

int factor(mpz_class& divisor, mpz_class& n, double b1, const std::function<void(ecm_params)>& set, Blocks& left) {
  const Noting noting(left);
  ecm_params params;
  ecm_init(params);
  const std::unique_ptr<__ecm_param_struct, decltype(&ecm_clear)> owner(params, ecm_clear);
  set(params);
  return ecm_factor(divisor.get_mpz_t(), n.get_mpz_t(), b1, params);
}

}  // namespace

std::optional<mpz_class> run_libecm(mpz_class n, double b1, const std::function<void(ecm_params)>& set) {
  mpz_class divisor;
  Blocks blocks;
  const int outcome = factor(divisor, n, b1, set, blocks);
  for (void* const block : blocks) {
    if (block != mpz_limbs_read(divisor.get_mpz_t()) && block != mpz_limbs_read(n.get_mpz_t())) plain.free(block, 0);
  }
  if (ECM_ERROR_P(outcome)) return std::nullopt;
  return ECM_FACTOR_FOUND_P(outcome) ? divisor : 1;
}

}  // namespace lehmer
