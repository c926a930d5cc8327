// lehmer.log: all that the screen says but progress, each line with its time and process. Several processes may share
// it, and it may be deleted or rotated at any time. A log that cannot be written never stops the work.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lehmer {

class Log {
 public:
  /// One that writes nothing.
  Log() = default;
  /// Touches nothing yet. `command_line` goes before the first entry, with the version.
  Log(const std::filesystem::path& folder, std::string_view command_line);

  /// Appends one line, with the control characters of `text` replaced.
  void write(std::string_view text);
  [[nodiscard]] bool exists() const;
  [[nodiscard]] bool mentions(std::string_view text) const;

 private:
  std::filesystem::path path_;
  std::string opening_;
  bool* opened_ = nullptr;  ///< Whether this process or one of its workers has written `opening_`.
};

}  // namespace lehmer
