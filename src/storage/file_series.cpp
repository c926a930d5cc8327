// Writes a draft, and renames the files down the line.
#include "storage/file_series.hpp"

#include <algorithm>
#include <iterator>
#include <system_error>
#include <utility>

#include "job/blob_store.hpp"
#include "storage/file.hpp"
#include "storage/file_attributes.hpp"

namespace lehmer {

namespace fs = std::filesystem;

FileSeries::FileSeries(fs::path folder, const std::vector<std::string>& names, std::function<void()> guard)
    : folder_(std::move(folder)), guard_(std::move(guard)) {
  for (const std::string& name : names) paths_.push_back(folder_ / name);
}

std::vector<fs::path> FileSeries::files() const {
  std::vector<fs::path> found;
  std::ranges::copy_if(paths_, std::back_inserter(found), [](const fs::path& path) { return fs::exists(path); });
  return found;
}

fs::path FileSeries::draft() const { return paths_.front().string() + ".new"; }

void FileSeries::write_draft(std::string_view bytes) const {
  guard_();
  fs::remove(draft());  // A process that has lost the job may still have the old one open.
  try {
    write_file(draft(), bytes);
  } catch (const std::system_error& error) {
    const std::vector<fs::path> kept = files();
    if (!is_disk_full(error) || kept.size() <= 2) throw;
    fs::remove(kept.back());
    write_file(draft(), bytes);
  }
  copy_file_attributes(paths_.front(), draft());
  guard_();  // Again, since writing takes a while.
}

void FileSeries::publish_draft() const {
  rename_file(draft(), paths_.front());
  sync_folder(folder_);
}

void FileSeries::push(std::string_view bytes) const {
  write_draft(bytes);
  for (std::size_t age = paths_.size() - 1; age > 0; --age) {
    if (fs::exists(paths_[age - 1])) rename_file(paths_[age - 1], paths_[age]);
  }
  publish_draft();
}

void FileSeries::replace(std::string_view bytes) const {
  write_draft(bytes);
  publish_draft();
}

void FileSeries::remove() const {
  guard_();
  bool changed = fs::remove(draft());
  for (auto left = files(); !left.empty(); left.pop_back()) changed = fs::remove(left.back()) || changed;
  if (changed) sync_folder(folder_);
}

void FileSeries::move_to(const fs::path& folder) const {
  guard_();
  make_folder(folder);
  for (auto left = files(); !left.empty(); left.pop_back()) {
    rename_file(left.back(), unused_name(folder / left.back().filename()));
  }
  fs::remove(draft());
  for (const fs::path& changed : {folder, folder.parent_path(), folder_}) sync_folder(changed);
}

}  // namespace lehmer
