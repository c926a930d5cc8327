// The header is read strictly: programs write it, and a change to its line ends has changed the residues too.
#include "math/proof_format.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

#include "engine/mersenne.hpp"
#include "math/exponent.hpp"
#include "math/known_factors.hpp"
#include "math/proof_layout.hpp"

namespace lehmer {
namespace {

using Text = std::string_view;

constexpr Text kMagic = "PRP PROOF";
constexpr std::uint32_t kMostPower = 16;
constexpr std::uint32_t kMostLinks = 16;
constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

[[noreturn]] void refuse(const std::string& reason) { throw std::invalid_argument(reason); }

bool take(Text& text, Text start) {
  const bool found = text.starts_with(start);
  if (found) text.remove_prefix(start.size());
  return found;
}

void expect(Text& text, Text start, Text line) {
  if (!take(text, start)) refuse(fmt::format("its header has no good {} line", line));
}

std::uint32_t take_number(Text& text, Text line, std::uint32_t least, std::uint32_t most) {
  std::uint32_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) refuse(fmt::format("its header has no good {} line", line));
  if (value < least || value > most) refuse(fmt::format("the {} in its {} line is not supported", value, line));
  text.remove_prefix(stop - text.data());
  return value;
}

std::uint32_t take_line(Text& text, Text key, std::uint32_t least, std::uint32_t most) {
  expect(text, fmt::format("{}=", key), key);
  const std::uint32_t value = take_number(text, key, least, most);
  expect(text, "\n", key);
  return value;
}

/// "M127", "M11/23" or "(2^11-1)/23".
void take_subject(Text& text, ProofHeader& header) {
  constexpr Text kLine = "NUMBER";
  expect(text, "NUMBER=", kLine);
  const bool bracket = take(text, "(");
  const bool power = take(text, "2^");
  if (!power && !take(text, "M")) refuse("it is not about a Mersenne number");
  header.p = take_number(text, kLine, 3, kMaxExponent);
  if (power && !take(text, "-1")) refuse("it is not about a Mersenne number");
  if (bracket) expect(text, ")", kLine);
  while (take(text, "/")) {
    const std::string digits(text.substr(0, text.find_first_not_of("0123456789")));
    if (digits.empty()) refuse("its header has no good NUMBER line");
    header.known_factors.emplace_back(digits, 10);
    text.remove_prefix(digits.size());
  }
  expect(text, "\n", kLine);
}

std::uint64_t body_bytes(const ProofHeader& header) {
  return residue_bytes(header.p) * header.links * (static_cast<std::uint64_t>(header.power) + 1);
}

std::string digest_of(const EVP_MD* method, Text first, Text second) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string digest(EVP_MD_size(method), '\0');
  if (!context || EVP_DigestInit_ex(context.get(), method, nullptr) != 1 ||
      EVP_DigestUpdate(context.get(), first.data(), first.size()) != 1 ||
      EVP_DigestUpdate(context.get(), second.data(), second.size()) != 1 ||
      EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) != 1) {
    throw std::runtime_error(fmt::format("libcrypto does not offer {}", EVP_MD_name(method)));
  }
  return digest;
}

}  // namespace

std::string proof_header_text(Exponent p, int power, const Factors& known_factors) {
  return fmt::format("{}\nVERSION=2\nHASHSIZE=64\nPOWER={}\nNUMBER=M{}{}{}\n", kMagic, power, p,
                     known_factors.empty() ? "" : "/", fmt::join(in_decimal(known_factors), "/"));
}

ProofHeader read_proof_header(Text start, std::uint64_t file_size) {
  start = start.substr(0, kLongestProofHeader);
  Text rest = start;
  if (!take(rest, kMagic)) refuse(fmt::format("it does not begin with \"{}\"", kMagic));
  if (rest.starts_with('\r')) refuse("its line ends were changed, as by a transfer in text mode");
  expect(rest, "\n", "first");
  take_line(rest, "VERSION", 2, 2);
  take_line(rest, "HASHSIZE", 64, 64);
  ProofHeader header;
  expect(rest, "POWER=", "POWER");
  header.power = static_cast<int>(take_number(rest, "POWER", 1, kMostPower));
  if (take(rest, "x")) header.links = take_number(rest, "POWER", 1, kMostLinks);
  expect(rest, "\n", "POWER");
  if (rest.starts_with("BASE")) header.base = take_line(rest, "BASE", 3, UINT16_MAX);
  take_subject(rest, header);

  const std::uint64_t size = start.size() - rest.size() + body_bytes(header);
  if (file_size != size) {
    refuse(fmt::format("it is {}: it has {} bytes, where its header calls for {}",
                       file_size < size ? "truncated" : "too long", file_size, size));
  }
  require_prime_exponent(header.p);
  if (header.links > header.p) refuse("it has more links than squarings");
  require_known_factors(header.p, header.known_factors);
  return header;
}

Proof::Proof(std::string bytes) : bytes_(std::move(bytes)), header_(read_proof_header(bytes_, bytes_.size())) {}

Text Proof::residue(std::uint32_t link, int place) const {
  const std::uint64_t size = residue_bytes(header_.p);
  const std::uint64_t index = std::uint64_t{link} * (header_.power + 1) + place;
  return Text(bytes_).substr(bytes_.size() - body_bytes(header_) + index * size, size);
}

// GMP copies whole words ten times as fast as bytes.

std::string to_bytes(const mpz_class& residue, Exponent p) {
  std::string bytes(residue_bytes(p) + kWordBytes, '\0');
  mpz_export(bytes.data(), nullptr, -1, kWordBytes, -1, 0, residue.get_mpz_t());
  bytes.resize(residue_bytes(p));
  return bytes;
}

mpz_class from_bytes(Text bytes) {
  std::string words(bytes.size() + kWordBytes, '\0');
  bytes.copy(words.data(), bytes.size());
  mpz_class value;
  mpz_import(value.get_mpz_t(), words.size() / kWordBytes, -1, kWordBytes, -1, 0, words.data());
  return value;
}

Text flaw_of_residue(Text bytes, Exponent p) {
  const mpz_class value = from_bytes(bytes);
  if (value == 0) return "0";
  return is_reduced(value, p) ? "" : "not reduced";
}

std::string chained_hash(Text digest, Text residue) { return digest_of(EVP_sha3_256(), digest, residue); }

std::uint64_t challenge(Text digest) { return from_bytes(digest.substr(0, kWordBytes)).get_ui(); }

mpz_class md5(Text bytes) {
  std::string digest = digest_of(EVP_md5(), {}, bytes);
  std::ranges::reverse(digest);
  return from_bytes(digest);
}

}  // namespace lehmer
