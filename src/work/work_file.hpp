// The work file, which other programs and people edit while we run.
//
// It is read without a lock, so that nobody's lock can hold up the card, and changed only under one, by a rename. A
// change adds or removes whole lines, and leaves every other byte as it was.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "work/file_lock.hpp"
#include "work/work_line.hpp"

namespace lehmer {

struct WorkEntry {
  std::size_t number = 0;  ///< Of its line, from 1.
  std::string text;
  std::optional<WorkLine> work;
  std::string refusal;  ///< Why there is no work.
};

/// Finds a line again. Its id may have been added or removed since, but another id makes it another assignment.
struct WorkKey {
  std::string job;  ///< The job_name() of its order.
  std::string aid;
};

class WorkFile {
 public:
  /// A file that does not exist has no lines.
  explicit WorkFile(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// worktodo.add for worktodo.txt.
  [[nodiscard]] std::filesystem::path additions() const;
  /// Throws std::invalid_argument if the path names a file descriptor, such as /dev/stdin, which cannot be locked and
  /// replaced, or if `results_file` is this file or its additions().
  void require_usable(const std::filesystem::path& results_file) const;
  /// Whether someone may be in the middle of changing the file.
  [[nodiscard]] bool is_locked() const { return std::filesystem::exists(lock_of(path_)); }

  /// Shows the lines that are no comments, in order, until `enough` returns true. Those without `word`, in any case,
  /// are passed over unread.
  void scan(const std::function<bool(const WorkEntry&)>& enough, std::string_view word = {}) const;
  /// The lines that fit, the best first.
  [[nodiscard]] std::vector<WorkLine> find(const WorkKey& key) const;

  /// Removes the best line that fits, if at least `copies` do. So a second call removes nothing more. With an
  /// `amendment`, the line stays, and gets that from amend_work_line().
  void tick_off(const WorkKey& key, std::size_t copies, const std::string& amendment, const FileLock& lock) const;
  /// Moves the lines of additions(), if that exists, to the end, less those that are here already. Returns how many it
  /// moved. Throws Locked.
  [[nodiscard]] std::size_t take_additions() const;

 private:
  /// False, with nothing changed, if the file no longer holds `before`.
  [[nodiscard]] bool replace(const std::string& before, const std::string& after, const FileLock& lock) const;

  std::filesystem::path path_;
};

}  // namespace lehmer
