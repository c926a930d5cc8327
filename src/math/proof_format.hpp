// GIMPS's proof files, version 2, and the hashes that go with them. docs/prp.md has the layout.
//
// Whatever refuses does so by throwing std::invalid_argument with the reason.
#pragma once

#include <gmpxx.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "job/order.hpp"

namespace lehmer {

/// No header is longer.
inline constexpr std::size_t kLongestProofHeader = 1 << 15;

struct ProofHeader {
  Exponent p = 0;
  int power = 0;
  Factors known_factors{};
  // Only Prime95 writes other values than these.
  std::uint32_t base = 3;
  std::uint32_t links = 1;  ///< Proofs in a chain, each of p / links squarings.

  bool operator==(const ProofHeader&) const = default;
};

/// The header of a proof of one link in base 3.
[[nodiscard]] std::string proof_header_text(Exponent p, int power, const Factors& known_factors);
/// From the file's first bytes. Refuses a file whose size is not what its header calls for.
[[nodiscard]] ProofHeader read_proof_header(std::string_view start, std::uint64_t file_size);

class Proof {
 public:
  explicit Proof(std::string bytes);

  [[nodiscard]] const ProofHeader& header() const { return header_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  /// Place 0 has the link's last residue, and its middles follow.
  [[nodiscard]] std::string_view residue(std::uint32_t link, int place) const;

 private:
  std::string bytes_;
  ProofHeader header_;
};

/// Lowest byte first, in residue_bytes(p) of them.
[[nodiscard]] std::string to_bytes(const mpz_class& residue, Exponent p);
[[nodiscard]] mpz_class from_bytes(std::string_view bytes);
/// Why the bytes cannot be a power of the base modulo 2^p - 1, or nothing.
[[nodiscard]] std::string_view flaw_of_residue(std::string_view bytes, Exponent p);

/// SHA3-256 of the two in a row. A proof's chain starts with no `digest` and its last residue, and takes in each
/// middle.
[[nodiscard]] std::string chained_hash(std::string_view digest, std::string_view residue);
/// The power to which a level raises its residues.
[[nodiscard]] std::uint64_t challenge(std::string_view digest);
/// As the number whose hex digits md5sum prints.
[[nodiscard]] mpz_class md5(std::string_view bytes);

}  // namespace lehmer
