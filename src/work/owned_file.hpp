// A file whose existence is a claim, among processes that may be on different hosts. Locks and leases are made of it.
//
// It appears with its owner already in it: it is written under another name and renamed into place, unless that is
// taken. Where the file system has no such rename, it is created exclusively and filled at once. Neither needs links.
//
// An abandoned file is never deleted, since two takers could then each delete the other's. A taker first wins
// <file>.next, which is such a file itself, makes sure that the abandoned one is still there, and renames over it.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lehmer {

enum class Presence : std::uint8_t {
  kGone,         ///< Its process was on this host and boot, and has ended.
  kRunning,      ///< Its process is on this host.
  kEarlierBoot,  ///< It has this host's name, but not its boot or its view of processes.
  kElsewhere,    ///< Another host, or another program.
};

/// A look at a file that someone else owns.
struct Sighting {
  std::string text;
  std::filesystem::file_time_type changed;

  [[nodiscard]] Presence presence() const;
  /// "process 123 on hostname", or "another program".
  [[nodiscard]] std::string owner() const;
  bool operator==(const Sighting&) const = default;
};

class OwnedFile {
 public:
  /// Tries once, without waiting. Another's file is taken over if its owner is gone, or if it has been unchanged for
  /// `patience` by the file server's clock, or, if it is dated in the future, since this process first saw it. Throws
  /// std::system_error if the folder cannot be written.
  OwnedFile(std::filesystem::path path, std::chrono::seconds patience);
  OwnedFile(const OwnedFile&) = delete;
  OwnedFile& operator=(const OwnedFile&) = delete;
  /// Removes the file, if it is still ours.
  ~OwnedFile();

  [[nodiscard]] bool won() const { return won_; }
  /// Who had it, if it was not won.
  [[nodiscard]] const Sighting& rival() const { return rival_; }

  /// Whether the file has our token now. Any thread may call this, and renew().
  [[nodiscard]] bool is_ours() const;
  /// Marks the file as changed, if it is still ours.
  void renew() const;
  /// Creates the file again with our token, after it was deleted. False if another process has created it first.
  [[nodiscard]] bool recreate() const;
  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

 private:
  bool take_over(std::chrono::seconds patience);

  std::filesystem::path path_;
  std::string text_;
  Sighting rival_;
  bool won_ = false;
};

/// The file, unless it is missing or abandoned. This writes nothing, so its age goes by our own clock.
[[nodiscard]] std::optional<Sighting> living_owner(const std::filesystem::path& path, std::chrono::seconds patience);

/// Whether an OwnedFile would be won just now. Gets in nobody's way.
[[nodiscard]] bool is_free(const std::filesystem::path& path, std::chrono::seconds patience);

/// Removes the abandoned files of this program that have the extension, and the drafts that killed processes have left.
void remove_abandoned(const std::filesystem::path& folder, std::string_view extension, std::chrono::seconds patience);

}  // namespace lehmer
