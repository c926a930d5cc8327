// The replacement is changed through a descriptor, so a symbolic link under its name is never followed.
#include "storage/file_attributes.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstddef>
#include <tuple>
#include <vector>

namespace lehmer {

void copy_file_attributes(const std::filesystem::path& original, const std::filesystem::path& replacement) {
  constexpr const char* kAclAttribute = "system.posix_acl_access";
  constexpr auto kUnchangedOwner = static_cast<uid_t>(-1);
  std::vector<char> acl(XATTR_SIZE_MAX);
  struct stat status{};
  if (::stat(original.c_str(), &status) != 0) return;
  const int descriptor = ::open(replacement.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) return;
  if (::fchown(descriptor, status.st_uid, status.st_gid) != 0) {
    std::ignore = ::fchown(descriptor, kUnchangedOwner, status.st_gid);
  }
  ::fchmod(descriptor, status.st_mode & ACCESSPERMS);
  if (const ssize_t size = ::getxattr(original.c_str(), kAclAttribute, acl.data(), acl.size()); size > 0) {
    ::fsetxattr(descriptor, kAclAttribute, acl.data(), static_cast<std::size_t>(size), 0);
  }
  ::close(descriptor);
}

}  // namespace lehmer
