// Each entry opens the file, and is appended in one write.
#include "cli/log.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <ctime>
#include <system_error>

#include "storage/file.hpp"
#include "work/result_json.hpp"
#include "work/supervisor.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

std::string entry(std::string_view text) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}Z [{}] {}\n", fmt::gmtime(std::time(nullptr)), supervisor_pid(),
                     one_line(text));
}

}  // namespace

Log::Log(const std::filesystem::path& folder, std::string_view command_line)
    : path_(folder / "lehmer.log"),
      opening_(fmt::format("{} {} runs as: {}", kProgramName, program_version(), command_line)),
      opened_(static_cast<bool*>(memory_shared_with_workers(sizeof(bool)))) {}

void Log::write(std::string_view text) {
  if (path_.empty()) return;
  const std::string entries = (*opened_ ? "" : entry(trimmed(opening_))) + entry(text);
  try {
    require_regular_file(path_, SIZE_MAX);  // Opening a pipe would block.
    File(path_, O_WRONLY | O_CREAT | O_APPEND).write(entries);
    *opened_ = true;
  } catch (const std::system_error&) {
    return;  // The screen has it.
  }
}

bool Log::exists() const { return is_there(path_); }

bool Log::mentions(std::string_view text) const {
  try {
    return read_file(path_).contains(text);
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace lehmer
