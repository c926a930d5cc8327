// Reads the whole file at each call: any line may have changed, and even a long queue is only megabytes. Only the lines
// that matter are picked out and parsed, since a queue of short jobs makes several calls for each.
#include "work/work_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <unordered_set>

#include "storage/file.hpp"
#include "storage/file_attributes.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

/// About 2 million lines.
constexpr std::size_t kMaxWorkFileBytes = 128 * kMebibyte;

struct Match {
  WorkLine line;
  std::string_view whole;
};

std::string text_of(const fs::path& path) {
  try {
    return read_text(path, kMaxWorkFileBytes);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return {};
    throw;
  }
}

WorkEntry entry_of(const TextLine& line) {
  WorkEntry entry{line.number, std::string(line.text), {}, {}};
  try {
    entry.work = parse_work_line(line.text);
  } catch (const std::invalid_argument& refusal) {
    entry.refusal = refusal.what();
  }
  return entry;
}

/// Of the first `word` in the text, or npos. std::string_view::find is slow among digits.
std::size_t place_of(std::string_view word, std::string_view text) {
  const auto* const found = static_cast<const char*>(::memmem(text.data(), text.size(), word.data(), word.size()));
  return found == nullptr ? std::string_view::npos : static_cast<std::size_t>(found - text.data());
}

/// The lines before the one that has this place.
std::string_view whole_lines_before(std::size_t place, std::string_view text) {
  return text.substr(0, text.substr(0, place).find_last_of("\r\n") + 1);  // npos + 1 is 0.
}

std::vector<Match> matches(std::string_view text, const WorkKey& key) {
  // A job's name is its kind, then its exponent, and lines without those digits need no parsing.
  const std::string_view after_kind = std::string_view(key.job).substr(key.job.find('-') + 1);
  const std::string_view digits = after_kind.substr(0, after_kind.find('-'));
  std::vector<Match> found;
  for (std::size_t place = place_of(digits, text); place < text.size(); place = place_of(digits, text)) {
    text.remove_prefix(whole_lines_before(place, text).size());
    const TextLine line = take_line(text, 0);
    const std::optional<WorkLine> work = entry_of(line).work;
    if (work && job_name(work->order) == key.job && (work->aid == key.aid || work->aid.empty() || key.aid.empty())) {
      found.push_back({*work, line.whole});
    }
  }
  std::stable_partition(found.begin(), found.end(), [&](const Match& match) { return match.line.aid == key.aid; });
  return found;
}

bool ends_a_line(std::string_view text) { return text.empty() || text.ends_with('\n') || text.ends_with('\r'); }

/// Appends the new lines of `added` to `text`, and counts them.
std::size_t append_new_lines(std::string& text, const std::string& added) {
  std::unordered_set<std::string_view> present{""};
  for (const TextLine& line : lines_of(text)) present.insert(line.text);
  const std::string end = text.contains("\r\n") ? "\r\n" : "\n";
  std::string tail = ends_a_line(text) ? "" : end;
  std::size_t count = 0;
  for (const TextLine& line : lines_of(added)) {
    if (present.contains(line.text)) continue;
    tail.append(line.text).append(end);
    ++count;
  }
  if (count > 0) text += tail;
  return count;
}

}  // namespace

fs::path WorkFile::additions() const {
  fs::path other = fs::path(path_).replace_extension(".add");
  return other == path_ ? fs::path(path_.string() + ".add") : other;
}

void WorkFile::require_usable(const fs::path& results_file) const {
  std::error_code error;
  const fs::path directory = fs::weakly_canonical(fs::absolute(path_).parent_path(), error);
  if (directory.string().starts_with("/proc/") || directory / path_.filename() == "/dev/stdin") {
    throw std::invalid_argument(
        fmt::format("{} is a file descriptor or pipe, and cannot be a work file, whose finished lines are removed: "
                    "give a regular file",
                    path_.string()));
  }
  const fs::path results = fs::weakly_canonical(fs::absolute(results_file), error);
  for (const fs::path& file : {path_, additions()}) {
    if (error || fs::weakly_canonical(fs::absolute(file), error) != results) continue;
    throw std::invalid_argument(fmt::format("{} cannot be both the work file and the results file", file.string()));
  }
}

void WorkFile::scan(const std::function<bool(const WorkEntry&)>& enough, std::string_view word) const {
  const bool locked_before = is_locked();
  const std::string text = text_of(path_);
  if (!word.empty() && place_of(word, upper_case(text)) == std::string_view::npos) return;
  std::string_view rest = text;
  // Half a line that is being appended could name another exponent.
  if (!ends_a_line(text) && (locked_before || is_locked())) rest = whole_lines_before(text.size(), text);

  for (std::size_t number = 1; !rest.empty(); ++number) {
    const TextLine line = take_line(rest, number);
    if (!word.empty() && !upper_case(line.text).contains(word)) continue;
    if (const WorkEntry entry = entry_of(line); (entry.work || !entry.refusal.empty()) && enough(entry)) return;
  }
}

std::vector<WorkLine> WorkFile::find(const WorkKey& key) const {
  const std::string text = text_of(path_);
  std::vector<WorkLine> lines;
  for (Match& match : matches(text, key)) lines.push_back(std::move(match.line));
  return lines;
}

void WorkFile::tick_off(const WorkKey& key, std::size_t copies, const std::string& amendment,
                        const FileLock& lock) const {
  for (;;) {
    const std::string before = text_of(path_);
    const std::vector<Match> found = matches(before, key);
    if (found.empty() || found.size() < copies) return;
    const std::string_view line = found.front().whole;
    const std::string left = amendment.empty() ? "" : amend_work_line(line, amendment);
    if (replace(before, std::string(before).replace(line.data() - before.data(), line.size(), left), lock)) return;
  }
}

std::size_t WorkFile::take_additions() const {
  const fs::path source = additions();
  if (!fs::exists(source)) return 0;
  const FileLock lock(path_);
  const FileLock source_lock(source);
  // Since no line is added twice, a crash before the deletion does no harm, and neither does going round again.
  for (std::size_t moved = 0;;) {
    const std::string added = text_of(source);
    const std::string before = text_of(path_);
    std::string after = before;
    const std::size_t count = append_new_lines(after, added);
    if (after.size() > kMaxWorkFileBytes) {
      throw std::invalid_argument(fmt::format("{} would take {} past its size limit of {} MiB", source.string(),
                                              path_.string(), kMaxWorkFileBytes / kMebibyte));
    }
    if (count > 0 && !replace(before, after, lock)) continue;
    moved += count;
    if (text_of(source) != added) continue;
    fs::remove(source);
    sync_folder(fs::absolute(source).parent_path());
    return moved;
  }
}

bool WorkFile::replace(const std::string& before, const std::string& after, const FileLock& lock) const {
  const fs::path real = fs::weakly_canonical(fs::absolute(path_));  // A link stays a link.
  const fs::path draft = real.string() + ".lehmer-new";
  write_file(draft, after);
  copy_file_attributes(fs::exists(real) ? real : additions(), draft);
  lock.confirm();
  // Editors and `echo >>` take no lock.
  if (text_of(path_) != before) {
    fs::remove(draft);
    return false;
  }
  rename_file(draft, real);
  sync_folder(real.parent_path());
  return true;
}

}  // namespace lehmer
