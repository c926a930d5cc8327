// GMP-ECM's save file: a line for each curve at the end of its stage 1. `ecm -resume` and Prime95 go on from it.
#pragma once

#include <gmpxx.h>

#include <bitset>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <string>

namespace lehmer {

class GmpEcmFile {
 public:
  /// `expression` has the value n. Creates the file if it is missing, and keeps what it holds. Throws std::system_error
  /// if it cannot be written, as does append().
  GmpEcmFile(std::filesystem::path path, const mpz_class& n, const std::string& expression, std::uint64_t b1);

  /// Adds the curves of parametrisation 3 with sigmas from `first_sigma` on and these x, less those whose x is 0. A
  /// curve that the file holds is not written again, so that batches may be repeated after a crash. Any thread may call
  /// it.
  void append(std::uint32_t first_sigma, std::span<const mpz_class> xs);

 private:
  static constexpr std::uint32_t kPage = 4096;

  void note_curves_held();
  [[nodiscard]] auto held(std::uint32_t sigma) { return held_[sigma / kPage][sigma % kPage]; }

  std::filesystem::path path_;
  std::string after_sigma_;  ///< What all lines say between the sigma and the digits of x.
  std::uint64_t shared_checksum_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::bitset<kPage>> held_;
};

}  // namespace lehmer
