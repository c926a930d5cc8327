// A folder of a test's own, removed with all that it holds.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>

namespace lehmer::test {

using Names = std::set<std::string>;

class TempFolder {
 public:
  /// For tests of kills. A kill undoes no write, so their thousands of syncs may as well be free.
  static std::filesystem::path memory() {
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
  }

  explicit TempFolder(const std::filesystem::path& parent) {
    std::string pattern = parent / "lehmer-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
    path_ = pattern;
  }
  TempFolder() : TempFolder(std::filesystem::temp_directory_path()) {}
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  /// The files at any depth, by their paths from here.
  [[nodiscard]] Names files() const {
    Names names;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      if (!entry.is_directory()) names.insert(entry.path().lexically_relative(path_));
    }
    return names;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace lehmer::test
