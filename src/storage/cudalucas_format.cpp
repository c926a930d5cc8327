// The file is the shifted residue in little-endian 32-bit words, and then a trailer of ten more.
#include "storage/cudalucas_format.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/bits.hpp"
#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "job/order.hpp"
#include "math/lucas_checks.hpp"

namespace lehmer {
namespace {

struct Trailer {
  std::uint32_t exponent = 0;
  std::uint32_t length = 0;
  std::uint32_t next_iteration = 0;
  std::uint32_t shift = 0;
  std::uint32_t run_time = 0;
  std::array<std::uint32_t, 4> unused{};  ///< Where CUDALucas's estimate of the time left starts, and two zeros.
  std::uint32_t crc = 0;
};

constexpr std::size_t kCudaLucasWordBytes = sizeof(std::uint32_t);
constexpr int kRunTimeShift = 15;  // Its unit is 2^15 microseconds.

std::size_t residue_bytes(Exponent p) { return (std::size_t{p} + 31) / 32 * kCudaLucasWordBytes; }

std::uint32_t crc_before_the_last_word(std::string_view bytes) {
  return cudalucas_crc(bytes.substr(0, bytes.size() - kCudaLucasWordBytes));
}

template <class Unsigned>
Unsigned with_each_byte_mirrored(Unsigned x) {
  x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
}

class CudalucasFormat final : public PeerFormat {
 public:
  explicit CudalucasFormat(const LucasLehmer& job) : job_(job), p_(job.exponent()) {}

  [[nodiscard]] std::string program() const override { return "CUDALucas"; }
  [[nodiscard]] std::vector<std::string> file_names() const override { return cudalucas_file_names(p_); }
  [[nodiscard]] std::string copy_name(const Snapshot& state) const override {
    return fmt::format("s{}.{}.{:016x}", p_, state.iteration, job_.res64(state));
  }
  [[nodiscard]] Audit audit() const override { return lucas::jacobi_audit(p_); }

  [[nodiscard]] std::optional<std::string> encode(const Checkpoint& checkpoint) const override {
    const Snapshot& state = checkpoint.state;
    if (state.iteration == 0) return std::nullopt;  // AutoPrimeNet divides the run time by the iteration count.
    if (state.iteration >= job_.total_iterations()) return std::nullopt;  // It names the iteration to do next.
    Trailer trailer{p_, cudalucas_length(p_), static_cast<std::uint32_t>(state.iteration + 1), job_.shift(state),
                    static_cast<std::uint32_t>(checkpoint.run_time.count() >> kRunTimeShift)};
    const mpz_class x = times_power_of_two(state.values.at(lucas::kTerm), trailer.shift, p_);

    // The last of GMP's longer words may reach into the trailer's place, with zeros.
    std::string bytes(residue_bytes(p_) + sizeof trailer, '\0');
    std::memcpy(bytes.data(), mpz_limbs_read(x.get_mpz_t()), mpz_size(x.get_mpz_t()) * sizeof(mp_limb_t));
    std::memcpy(&bytes[residue_bytes(p_)], &trailer, sizeof trailer);
    trailer.crc = crc_before_the_last_word(bytes);
    std::memcpy(&bytes[residue_bytes(p_)], &trailer, sizeof trailer);
    return bytes;
  }

  [[nodiscard]] Checkpoint decode(std::string_view bytes) const override {
    Trailer trailer;
    if (bytes.size() != residue_bytes(p_) + sizeof trailer) throw DamagedCheckpoint("its size is wrong");
    std::memcpy(static_cast<void*>(&trailer), &bytes[residue_bytes(p_)], sizeof trailer);
    if (trailer.crc != crc_before_the_last_word(bytes)) throw DamagedCheckpoint("its checksum is wrong");
    if (trailer.exponent != p_) throw DamagedCheckpoint("it belongs to another exponent");

    mpz_class x;
    mpz_import(x.get_mpz_t(), residue_bytes(p_) / kCudaLucasWordBytes, -1, kCudaLucasWordBytes, -1, 0, bytes.data());
    if (p_ == 2 || trailer.next_iteration == 0 || trailer.shift >= p_ || bit_length(x) > p_) {
      throw DamagedCheckpoint("its fields are malformed");
    }
    Checkpoint checkpoint;
    checkpoint.job = job_name(LucasOrder{p_});
    checkpoint.state =
        job_.adopted_state(trailer.next_iteration - 1, times_power_of_two(x, p_ - trailer.shift, p_), trailer.shift);
    checkpoint.run_time = std::chrono::microseconds(std::int64_t{trailer.run_time} << kRunTimeShift);
    return checkpoint;
  }

 private:
  const LucasLehmer& job_;
  Exponent p_;
};

}  // namespace

std::vector<std::string> cudalucas_file_names(Exponent p) { return {fmt::format("c{}", p), fmt::format("t{}", p)}; }

std::shared_ptr<const PeerFormat> cudalucas_format(const LucasLehmer& job) {
  return std::make_shared<CudalucasFormat>(job);
}

std::uint32_t cudalucas_crc(std::string_view bytes) {
  // zlib has the same polynomial, but takes the low bit first, and inverts before and after.
  std::array<Bytef, 16384> mirrored{};
  uLong crc = 0xffffffff;
  while (!bytes.empty()) {
    const std::string_view chunk = bytes.substr(0, mirrored.size());
    std::ranges::transform(chunk, mirrored.begin(), with_each_byte_mirrored<Bytef>);
    crc = crc32_z(crc, mirrored.data(), chunk.size());
    bytes.remove_prefix(chunk.size());
  }
  return __builtin_bswap32(with_each_byte_mirrored(~static_cast<std::uint32_t>(crc)));
}

std::uint32_t cudalucas_length(Exponent p) {
  // CUDALucas tests 149447533 at 8192K, which is 17.8 bits a word, and the usual limit falls by about 0.28 with each
  // doubling. It moves to a longer length by itself if this one is too short.
  const auto most_bits = [](double words) { return std::min(19.0, 17.75 - 0.28 * std::log2(words / (8192 * 1024))); };
  for (std::uint32_t unit = kWordsPerK / 8;; unit *= 2) {
    for (const std::uint32_t factor : {8, 9, 10, 12, 14}) {
      const std::uint32_t length = factor * unit;
      if (length % kWordsPerK == 0 && p <= length * most_bits(length)) return length;
    }
  }
}

}  // namespace lehmer
