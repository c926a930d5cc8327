// POSIX files with an owner, and errors that name the file.
#include "storage/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace lehmer {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kReadWriteForAll = 0666;  // The umask narrows it.

void throw_if(const std::error_code& error, std::string_view action, const fs::path& path) {
  if (error) throw std::system_error(error, fmt::format("cannot {} {}", action, path.string()));
}

/// Repeats a system call that a signal cut short.
template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

std::string format_size_limit(std::size_t byte_count) {
  constexpr std::size_t kKibibyte = 1024;
  if (byte_count % kMebibyte == 0) return fmt::format("{} MiB", byte_count / kMebibyte);
  return byte_count % kKibibyte == 0 ? fmt::format("{} KiB", byte_count / kKibibyte)
                                     : fmt::format("{} bytes", byte_count);
}

}  // namespace

File::File(fs::path path, int flags)
    : path_(std::move(path)),
      descriptor_(uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, kReadWriteForAll); })) {
  if (descriptor_ < 0) fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File::~File() { ::close(descriptor_); }

void File::fail(std::string_view action) const {
  const int reason = errno;
  throw std::system_error(reason, std::generic_category(), fmt::format("cannot {} {}", action, path_.string()));
}

std::string File::read_all(std::size_t most) const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  std::string bytes(std::min(static_cast<std::size_t>(status.st_size), most), '\0');
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = uninterrupted(
        [&] { return ::pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(done)); });
    if (count < 0) fail("read");
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (count < 0) fail("write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::sync() {
  // EINVAL: the file system has no sync for this kind of file, as some mounted drives have none for folders.
  if (uninterrupted([&] { return ::fsync(descriptor_); }) != 0 && errno != EINVAL) fail("sync");
}

bool is_there(const fs::path& path) {
  std::error_code unreachable;
  return fs::exists(path, unreachable);
}

void require_regular_file(const fs::path& path, std::size_t max_bytes) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return;
  // /dev/null and /dev/full act as empty files that discard or fail every write.
  const bool is_null_device =
      S_ISCHR(status.st_mode) && (status.st_rdev == makedev(1, 3) || status.st_rdev == makedev(1, 7));
  if (!S_ISREG(status.st_mode) && !is_null_device) {
    const char* const type = S_ISSOCK(status.st_mode) ? "socket" : "device";
    throw RejectedFile(
        fmt::format("{} is a {}, and must be a regular file", path.string(), S_ISFIFO(status.st_mode) ? "pipe" : type));
  }
  if (std::cmp_greater(status.st_size, max_bytes)) {
    throw RejectedFile(fmt::format("{} has {} bytes, more than its size limit of {}", path.string(), status.st_size,
                                   format_size_limit(max_bytes)));
  }
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  require_regular_file(path, max_bytes);
  return File(path, O_RDONLY).read_all();
}

std::string read_file_prefix(const fs::path& path, std::size_t byte_count) {
  require_regular_file(path, SIZE_MAX);
  return File(path, O_RDONLY).read_all(byte_count);
}

void write_file(const fs::path& path, std::string_view bytes) {
  File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  try {
    file.write(bytes);
    file.sync();
  } catch (const std::system_error&) {
    ::unlink(path.c_str());
    throw;
  }
}

void rename_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  throw_if(error, "rename", from);
}

void sync_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  throw_if(error, "create the folder", folder);
}

fs::path unused_name(const fs::path& path) {
  fs::path name = path;
  for (int copy = 2; fs::exists(name); ++copy) name = fmt::format("{}-{}", path.string(), copy);
  return name;
}

}  // namespace lehmer
