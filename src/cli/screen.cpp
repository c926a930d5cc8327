// Formats lines and the bar, and passes them to the console and the log.
#include "cli/screen.hpp"

#include <fmt/chrono.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <utility>

#include "cli/output_codes.hpp"
#include "cli/progress_text.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::size_t kUsualColumns = 80;
constexpr Seconds kRedrawTime{0.1};

int get_descriptor(Console::Stream stream) {
  return stream == Console::Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO;
}

bool can_redraw(Console::Stream stream) {
  const char* const terminal = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return isatty(get_descriptor(stream)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t get_column_count(Console::Stream stream) {
  winsize size{};
  return ioctl(get_descriptor(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

}  // namespace

Screen::Screen(bool json, const Layout& layout, Console& console, Log& log, std::string label)
    : json_(json),
      layout_(layout),
      console_(console),
      log_(log),
      label_(std::move(label)),
      text_stream_(json ? Console::Stream::kError : Console::Stream::kOutput),
      live_(label_.empty() && can_redraw(text_stream_)) {}

Screen::~Screen() { erase_bar(); }

void Screen::erase_bar() {
  if (bar_shown_.exchange(false)) console_.write_text(text_stream_, kEraseLine);
}

void Screen::show(const std::string& text, Console::Priority priority) {
  erase_bar();
  console_.write_text(text_stream_, label_ + one_line(text) + '\n', priority);
}

void Screen::note(const std::string& text) {
  log_.write(text);
  show(text);
}

void Screen::warn(const std::string& text) {
  show(text);  // First, since the warning may be that the log's disk hangs.
  log_.write("Warning: " + text);
}

void Screen::step(const Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (!live_ || (bar_shown_ && now - bar_drawn_ < kRedrawTime)) return;
  // The last column stays free: some terminals wrap as soon as it is written.
  const std::string bar = one_line(progress_bar(progress, get_column_count(text_stream_) - 1));
  if (!console_.write_text(text_stream_, std::string(kEraseLine) + bar, Console::Priority::kRedraw)) return;
  bar_shown_ = true;
  bar_drawn_ = now;
}

void Screen::report(const Progress& progress, std::uint64_t res64) {
  constexpr Console::Priority kPriority = Console::Priority::kProgress;
  const Seconds since_last = std::chrono::steady_clock::now() - last_report_;
  reset_timer();
  // The user's layout has no place for a phase or another unit of speed.
  const bool plain = progress.phase.name.empty() && progress.phase.credit_unit.empty();
  if (layout_.header_interval == 0 || !plain) return show(report_line(progress, res64), kPriority);
  if (layout_.header_interval > 0 && reports_++ % layout_.header_interval == 0) show(layout_.header, kPriority);
  show(expand_codes(layout_.line, {progress, res64, since_last, fmt::localtime(std::time(nullptr))}), kPriority);
}

void Screen::result(const std::string& json) {
  log_.write(json);
  if (!json_) return;
  erase_bar();
  console_.write_result(json + '\n');
}

}  // namespace lehmer
