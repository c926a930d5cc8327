// Files that survive a power cut. The standard streams can neither sync nor say why they failed, so this wraps the
// POSIX calls. Every failure is a std::system_error whose text names the action, the file and the reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace lehmer {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;
/// 18 residues of the largest exponent. A checkpoint holds at most 16, and a proof 14.
inline constexpr std::size_t kMaxFileBytes = 4608 * kMebibyte;

/// A file that is not read because of its type or size.
class RejectedFile : public std::system_error {
 public:
  explicit RejectedFile(const std::string& message)
      : std::system_error(std::make_error_code(std::errc::not_supported)), message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;
};

/// An open file.
class File {
 public:
  /// `flags` as for open(2).
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// From the first byte on, wherever the file's offset is.
  [[nodiscard]] std::string read_all(std::size_t most = SIZE_MAX) const;
  void write(std::string_view bytes);
  /// Returns once what was written is on the disk.
  void sync();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// False also if its folder is of no use, which shows when that is needed.
[[nodiscard]] bool is_there(const std::filesystem::path& path);

/// Throws RejectedFile if `path` has more than `max_bytes`, or is a pipe, a socket or a device other than /dev/null.
/// A missing file and a directory pass: the call that opens them reports the error.
void require_regular_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Reads a whole file that passes require_regular_file().
[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = kMaxFileBytes);
/// Reads at most the first `byte_count` bytes of a regular file of any size.
[[nodiscard]] std::string read_file_prefix(const std::filesystem::path& path, std::size_t byte_count);

/// Creates or replaces a file and syncs it. If that fails, no part of the file is left.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Atomic: `to` is replaced if it exists.
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes the folder's new, renamed and removed names durable.
void sync_folder(const std::filesystem::path& folder);

/// Creates the folder and its parents, as far as they are missing.
void make_folder(const std::filesystem::path& folder);

/// `path` if nothing has that name, else the first free one of "path-2", "path-3" and so on.
[[nodiscard]] std::filesystem::path unused_name(const std::filesystem::path& path);

}  // namespace lehmer
