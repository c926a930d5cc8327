// Where a job keeps what is too large or too lasting for its snapshots, such as the residues for a proof.
//
// A store holds numbers, which it guards with a checksum, and documents, whose bytes it keeps as they are. Any thread
// may call it. A write is whole and on the disk when it returns, or throws std::system_error.
#pragma once

#include <gmpxx.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "engine/engine.hpp"

namespace lehmer {

/// Whether the disk or the user's quota has run out.
[[nodiscard]] inline bool is_disk_full(const std::system_error& error) {
  return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

/// Repeats a write that fails on a full disk for as long as `free_some` returns true.
void with_room(const auto& write, const auto& free_some) {
  for (;;) {
    try {
      return write();
    } catch (const std::system_error& error) {
      if (!is_disk_full(error) || !free_some()) throw;
    }
  }
}

class BlobStore : public Opaque {
 public:
  virtual void put(const std::string& name, const mpz_class& number) = 0;
  /// Nothing if it is missing, damaged or unreadable.
  [[nodiscard]] virtual std::optional<mpz_class> get(const std::string& name) const = 0;
  virtual void put_document(const std::string& name, std::string_view bytes) = 0;
  [[nodiscard]] virtual std::optional<std::string> get_document(const std::string& name) const = 0;

  [[nodiscard]] virtual std::set<std::string> names() const = 0;
  /// False if that fails.
  virtual bool remove(const std::string& name) = 0;

  /// How many bytes the store can come to hold in all, beside what other jobs have reserved.
  [[nodiscard]] virtual std::uint64_t room() const = 0;
  /// Tells other jobs how many bytes it will come to hold in all. This never fails.
  virtual void reserve(std::uint64_t bytes) = 0;
};

}  // namespace lehmer
