// Appends a result exactly once, also after a crash in the middle of the last try.
#include "work/results_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "storage/file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

constexpr int kAppend = O_RDWR | O_APPEND;
/// About 3 million results.
constexpr std::size_t kMaxResultsFileBytes = 1024 * kMebibyte;

bool has_line(std::string_view text, std::string_view line) {
  for (std::size_t place = text.find(line); place != std::string_view::npos; place = text.find(line, place + 1)) {
    const std::string_view after = text.substr(place + line.size());
    if ((place == 0 || text[place - 1] == '\n') && (after.starts_with('\n') || after.starts_with("\r\n"))) return true;
  }
  return false;
}

/// What to append to `text` so that it ends with `line` on a line of its own.
std::string missing_part(std::string_view text, const std::string& line) {
  const std::string_view unfinished = text.substr(text.rfind('\n') + 1);  // npos + 1 is 0.
  return (line.starts_with(unfinished) ? line.substr(unfinished.size()) : '\n' + line) + '\n';
}

}  // namespace

ResultsFile::ResultsFile(fs::path path) : folder_(fs::absolute(path).parent_path()), path_(std::move(path)) {
  // Not created before its time, and not opened for writing without need, which would wake AutoPrimeNet.
  const int denial = ::access((fs::exists(path_) ? path_ : folder_).c_str(), W_OK) == 0 ? 0 : errno;
  const int reason = fs::is_directory(path_) ? EISDIR : denial;
  if (reason != 0) throw std::system_error(reason, std::generic_category(), "cannot write " + path_.string());
  require_regular_file(path_, kMaxResultsFileBytes);
}

bool ResultsFile::was_sent(const std::string& line) const {
  return std::ranges::any_of(fs::directory_iterator(folder_), [&](const fs::directory_entry& entry) {
    return entry.path().filename().string().starts_with("results_sent") && entry.is_regular_file() &&
           has_line(read_file(entry.path(), kMaxResultsFileBytes) + '\n', line);
  });
}

bool ResultsFile::has(const std::string& line) const {
  return (fs::exists(path_) && has_line(read_file(path_, kMaxResultsFileBytes), line)) || was_sent(line);
}

void ResultsFile::append_once(const std::string& line) const {
  if (was_sent(line)) return;
  File file(path_, kAppend | O_CREAT);
  const std::string text = file.read_all();
  if (!has_line(text, line)) file.write(missing_part(text, line));
  file.sync();
  sync_folder(folder_);
}

}  // namespace lehmer
