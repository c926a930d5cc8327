// A number is stored as a checkpoint with one value, under its own name, so a file that was renamed or copied from
// another job is told from the right one. A reservation is the name of an empty file, which a full disk can still take.
#include "storage/blob_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
#include <system_error>
#include <vector>

#include "storage/checkpoint.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/file.hpp"
#include "storage/file_series.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDirectoryExtension = ".residues";
constexpr std::string_view kReserved = "reserved-";
constexpr const char* kValue = "x";
/// A job that has no checkpoint this long after it reserved was abandoned.
constexpr std::chrono::minutes kFirstSaveTime{10};

/// None if the folder cannot be read, as when another job has just cleared its own away.
std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    entries.push_back(*entry);
  }
  return entries;
}

struct Usage {
  std::uint64_t held = 0;
  std::uint64_t reserved = 0;
};

Usage usage_of(const fs::path& folder) {
  Usage usage;
  for (const fs::directory_entry& entry : entries_of(folder)) {
    const std::string name = entry.path().filename();
    std::error_code gone;
    if (name.starts_with(kReserved) &&
        (fs::file_time_type::clock::now() - kFirstSaveTime < entry.last_write_time(gone) ||
         CheckpointStore::is_begun(folder.parent_path(), folder.stem()))) {
      std::from_chars(name.data() + kReserved.size(), name.data() + name.size(), usage.reserved);
    }
    if (const std::uint64_t size = entry.file_size(gone); !gone) usage.held += size;
  }
  return usage;
}

}  // namespace

fs::path BlobFolder::name_for(const std::string& job) { return job + std::string(kDirectoryExtension); }

void BlobFolder::put(const std::string& name, const mpz_class& number) {
  Checkpoint blob{path_.filename() / name, {}, {}, {}};
  blob.state.values[kValue] = number;
  put_document(name, encode_checkpoint(blob));
}

std::optional<mpz_class> BlobFolder::get(const std::string& name) const {
  try {
    Checkpoint blob = read_checkpoint(path_ / name);
    if (blob.job != path_.filename() / name || !blob.state.values.contains(kValue)) return std::nullopt;
    return std::move(blob.state.values.at(kValue));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void BlobFolder::put_document(const std::string& name, std::string_view bytes) {
  make_folder(path_);
  FileSeries(path_, {name}, [] {}).replace(bytes);
}

std::optional<std::string> BlobFolder::get_document(const std::string& name) const {
  try {
    return read_file(path_ / name);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::set<std::string> BlobFolder::names() const {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : entries_of(path_)) {
    if (std::string name = entry.path().filename(); !name.starts_with(kReserved)) names.insert(std::move(name));
  }
  return names;
}

bool BlobFolder::remove(const std::string& name) {
  std::error_code ignored;  // The whole folder goes in the end.
  return fs::remove(path_ / name, ignored);
}

std::uint64_t BlobFolder::room() const {
  std::uint64_t room = fs::space(home_).available + usage_of(path_).held;
  for (const fs::directory_entry& entry : entries_of(home_)) {
    if (entry.path().extension() != kDirectoryExtension || entry.path().filename() == path_.filename()) continue;
    const Usage other = usage_of(entry.path());
    room -= std::min(room, other.reserved - std::min(other.reserved, other.held));
  }
  return room;
}

void BlobFolder::reserve(std::uint64_t bytes) {
  for (const fs::directory_entry& entry : entries_of(path_)) {
    if (const std::string name = entry.path().filename(); name.starts_with(kReserved)) remove(name);
  }
  if (bytes == 0) return;
  std::error_code ignored;
  fs::create_directory(path_, ignored);
  const std::ofstream marker(path_ / fmt::format("{}{}", kReserved, bytes));
}

}  // namespace lehmer
