// A file that is replaced by a rename gets a new inode, which would have the writer's owner, group and umask.
#pragma once

#include <filesystem>

namespace lehmer {

/// Gives `replacement` the owner, group, mode and access ACL of `original`, if that exists. What the file system or the
/// process's privileges do not allow is skipped: only root can give a file to another user.
void copy_file_attributes(const std::filesystem::path& original, const std::filesystem::path& replacement);

}  // namespace lehmer
