// Files that only tell others how things stand, and that nothing resumes from.
#pragma once

#include <fcntl.h>

#include <filesystem>
#include <string_view>
#include <system_error>

#include "storage/file.hpp"
#include "storage/file_attributes.hpp"

namespace lehmer {

/// Readers see the old bytes or the new, but a power cut may lose both. For one writer at a time.
inline void replace_without_sync(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path draft = path.string() + ".new";
  try {
    File(draft, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
    copy_file_attributes(path, draft);
    rename_file(draft, path);
  } catch (const std::system_error&) {
    std::filesystem::remove(draft);
    throw;
  }
}

}  // namespace lehmer
