// The file holds one line: "lehmer HOST BOOT PID START PID START TOKEN". The processes are the supervisor and its
// worker, and the owner is gone once either is. BOOT includes the namespace in which a PID has its meaning, and START
// tells a process from a later one with its number.
#include "work/owned_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "storage/file.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".lehmer-draft-";
constexpr std::size_t kMaxOwnedFileBytes = std::size_t{64} << 10;

struct Process {
  pid_t pid = 0;
  std::string start;
};

struct Owner {
  std::string host;
  std::string boot;
  Process supervisor;
  Process worker;
};

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// When the process started, "ended" if it only waits to be reaped, and "?" if that is hidden.
std::string start_of(pid_t pid) {
  const std::string status = first_line(fmt::format("/proc/{}/stat", pid));
  std::istringstream fields(status.substr(status.rfind(')') + 1));  // The name before it may hold anything.
  constexpr int kStateField = 3;
  constexpr int kStartField = 22;
  std::string word;
  for (int field = kStateField; field <= kStartField; ++field) {
    if (!(fields >> word)) return "?";
    if (word == "Z") return "ended";
  }
  return word;
}

bool is_running(const Process& process) {
  if (::kill(process.pid, 0) != 0 && errno == ESRCH) return false;
  const std::string start = start_of(process.pid);
  return start == process.start || start == "?";
}

Owner this_process() {
  utsname system{};
  uname(&system);
  std::string host = system.nodename;
  std::ranges::replace(host, ' ', '_');
  std::error_code ignored;
  const std::string pids = fs::read_symlink("/proc/self/ns/pid", ignored);
  return {host.empty() ? "?" : host,
          first_line("/proc/sys/kernel/random/boot_id") + "/" + pids,
          {supervisor_pid(), start_of(supervisor_pid())},
          {getpid(), start_of(getpid())}};
}

std::optional<Owner> owner_in(const std::string& text) {
  std::istringstream fields(text);
  std::string program;
  Owner owner;
  fields >> program >> owner.host >> owner.boot >> owner.supervisor.pid >> owner.supervisor.start >> owner.worker.pid >>
      owner.worker.start;
  const bool ours = fields && program == "lehmer" && owner.supervisor.pid > 0 && owner.worker.pid > 0;
  return ours ? std::optional(owner) : std::nullopt;
}

std::string new_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

/// Nothing if there is no such file.
std::optional<Sighting> look_at(const fs::path& path) {
  try {
    // In this order, a file that is replaced in between looks young rather than old.
    std::string text = read_file(path, kMaxOwnedFileBytes);
    return Sighting{std::move(text), fs::last_write_time(path)};
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory || error.code().value() == ESTALE) return std::nullopt;
    // Another user's file may be closed to us, and still has an age.
    if (error.code() == std::errc::permission_denied && fs::exists(path))
      return Sighting{{}, fs::last_write_time(path)};
    throw;
  }
}

/// Our file, under a name of its own beside `target`.
class Draft {
 public:
  Draft(const fs::path& target, const std::string& text)
      : path_(target.parent_path() / (std::string(kDraftPrefix) + new_token())) {
    try {
      write_file(path_, text);
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(), "cannot write " + target.string());
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::unlink(path_.c_str()); }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// False if the name is taken.
bool create(const fs::path& path, const std::string& text) {
  const Draft draft(path, text);
  if (::renameat2(AT_FDCWD, draft.path().c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST) return false;
  try {
    const File placeholder(path, O_WRONLY | O_CREAT | O_EXCL);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_exists) return false;
    throw;
  }
  rename_file(draft.path(), path);
  return true;
}

/// How long this process has observed `seen` at `path`. Only a file that `is_future_dated` starts to be tracked.
std::chrono::steady_clock::duration get_observed_age(const fs::path& path, const Sighting& seen, bool is_future_dated) {
  using SteadyClock = std::chrono::steady_clock;
  static std::mutex mutex;
  static std::map<fs::path, std::pair<Sighting, SteadyClock::time_point>> first_observations;
  const std::scoped_lock lock(mutex);
  if (const auto first = first_observations.find(path); first != first_observations.end()) {
    if (first->second.first == seen) return SteadyClock::now() - first->second.second;
    first_observations.erase(first);
  }
  if (is_future_dated) first_observations.try_emplace(path, seen, SteadyClock::now());
  return {};
}

bool is_abandoned(const fs::path& path, const Sighting& seen, std::chrono::seconds patience) {
  if (seen.presence() == Presence::kGone) return true;
  // The hosts' clocks may differ, so the time is read off a new file.
  const fs::file_time_type now = fs::last_write_time(Draft(path, {}).path());
  const bool is_future_dated = seen.changed > now;
  return (!is_future_dated && now - seen.changed >= patience) ||
         get_observed_age(path, seen, is_future_dated) >= patience;
}

}  // namespace

Presence Sighting::presence() const {
  const std::optional<Owner> owner = owner_in(text);
  const Owner self = this_process();
  if (!owner || owner->host != self.host) return Presence::kElsewhere;
  if (owner->boot != self.boot) return Presence::kEarlierBoot;
  return is_running(owner->supervisor) && is_running(owner->worker) ? Presence::kRunning : Presence::kGone;
}

std::string Sighting::owner() const {
  const std::optional<Owner> owner = owner_in(text);
  return owner ? fmt::format("process {} on {}", owner->supervisor.pid, owner->host) : "another program";
}

OwnedFile::OwnedFile(fs::path path, std::chrono::seconds patience) : path_(std::move(path)) {
  const Owner self = this_process();
  text_ = fmt::format("lehmer {} {} {} {} {} {} {}\n", self.host, self.boot, self.supervisor.pid, self.supervisor.start,
                      self.worker.pid, self.worker.start, new_token());
  // A name can come and go between two calls, but not for ever.
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries && !won_; ++tries) {
    if (std::optional<Sighting> seen = look_at(path_)) {
      rival_ = std::move(*seen);
      won_ = is_abandoned(path_, rival_, patience) && take_over(patience);
      return;
    }
    won_ = create(path_, text_);
  }
}

bool OwnedFile::take_over(std::chrono::seconds patience) {
  const OwnedFile next(path_.string() + ".next", patience);
  if (!next.won() || look_at(path_) != rival_) return false;
  text_ = next.text_;
  rename_file(next.path_, path_);
  won_ = true;
  return is_ours();  // Unless we were stopped for so long that the file which we renamed was another's.
}

OwnedFile::~OwnedFile() {
  try {
    if (is_ours()) ::unlink(path_.c_str());
  } catch (const std::exception&) {
    return;  // The file stays, and is taken over once this process has ended.
  }
}

bool OwnedFile::is_ours() const {
  if (!won_) return false;
  const std::optional<Sighting> seen = look_at(path_);
  return seen && seen->text == text_;
}

bool OwnedFile::recreate() const { return won_ && create(path_, text_); }

void OwnedFile::renew() const {
  // Through one descriptor, so that a taker's file is never written. The server stamps a write with its own time.
  File file(path_, O_RDWR);
  if (file.read_all(kMaxOwnedFileBytes) != text_) return;
  file.write(text_);
  file.sync();
}

std::optional<Sighting> living_owner(const fs::path& path, std::chrono::seconds patience) {
  std::optional<Sighting> seen = look_at(path);
  const bool lives =
      seen && seen->presence() != Presence::kGone && fs::file_time_type::clock::now() - seen->changed < patience;
  return lives ? seen : std::nullopt;
}

bool is_free(const fs::path& path, std::chrono::seconds patience) {
  const std::optional<Sighting> seen = look_at(path);
  return !seen || is_abandoned(path, *seen, patience);
}

void remove_abandoned(const fs::path& folder, std::string_view extension, std::chrono::seconds patience) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with(kDraftPrefix)) {
      if (is_free(path, patience)) ::unlink(path.c_str());
    } else if (std::error_code error; path.extension() == extension && entry.file_size(error) <= kMaxOwnedFileBytes) {
      const std::optional<Sighting> seen = look_at(path);
      if (seen && owner_in(seen->text) && is_abandoned(path, *seen, patience)) const OwnedFile taken(path, patience);
    }
  }
}

}  // namespace lehmer
