// The file `<gpu> fft.txt`, which holds what is known of one model of card's speed. docs/tuning.md shows one.
//
// CUDALucas takes every line that starts with a number for a length, and those lengths for all that are worth using
// between the first and the last. So only such a complete list starts its lines with numbers. Our own timings, which
// have gaps and lengths that cuFFT is slow at, start with the engine's name, and CUDALucas passes over them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "app/gpu_door.hpp"

namespace lehmer {

/// "fused" or "cufft".
[[nodiscard]] std::string_view method_name(gpu::Method method);

struct Timing {
  Transform transform;  ///< Its variant is named.
  Seconds per_iteration{};

  bool operator==(const Timing&) const = default;
};

/// A row of CUDALucas's list. Only its length is ever used.
struct ListedLength {
  std::uint32_t length = 0;  ///< In words.
  Exponent largest_exponent = 0;
  double milliseconds = 0;

  bool operator==(const ListedLength&) const = default;
};

struct Tuning {
  /// The cuFFT lengths that no longer one beats, shortest first.
  std::vector<ListedLength> listed;
  /// Those made by this version of the program, by engine, length and variant.
  std::vector<Timing> timings;
  /// For exponents whose shortest safe length is one of these, the choice is made, though time ran out before every
  /// candidate had its turn.
  std::set<std::pair<gpu::Method, std::uint32_t>> settled;

  /// Replaces any earlier timing of the same transform.
  void record(const Timing& timing);
  [[nodiscard]] std::optional<Seconds> time_of(const Transform& transform) const;

  bool operator==(const Tuning&) const = default;
};

/// Takes any bytes. Lines that make no sense, and timings by other versions, are left out.
[[nodiscard]] Tuning parse_tuning(std::string_view text);
[[nodiscard]] std::string tuning_text(const Tuning& tuning, const gpu::Card& card);

class TuningFile {
 public:
  TuningFile(const std::filesystem::path& folder, gpu::Card card);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Empty if the file is missing or cannot be read.
  [[nodiscard]] Tuning read() const;

  /// Adds `news` to what the file holds now, atomically. A list in `news` replaces the old one. The old file is kept,
  /// under the name that CUDALucas would give it, if it loses its list or was not written by this program. Throws
  /// std::system_error.
  void add(const Tuning& news) const;

  /// Throws what add() would for a folder that takes no files, and changes nothing.
  void require_writable() const;

 private:
  [[nodiscard]] std::filesystem::path write_draft(std::string_view text) const;
  [[nodiscard]] std::string contents() const;
  [[nodiscard]] std::filesystem::path name_for_old_file() const;

  gpu::Card card_;
  std::filesystem::path path_;
};

}  // namespace lehmer
