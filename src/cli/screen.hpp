// What the user sees. Notes and reports are plain lines everywhere; a terminal also gets a live bar below them, redrawn
// in place. A screen that is blocked or has gone away never stops the work. Each text is one line, with no control
// character, whatever names it quotes.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "cli/console.hpp"
#include "cli/log.hpp"
#include "cli/settings.hpp"
#include "work/observer.hpp"

namespace lehmer {

class Screen final : public Observer {
 public:
  /// With `json`, standard output gets the results and standard error the rest. Else standard output gets the text.
  /// The layout is read anew for each report. Notes, warnings and results also go to the log. One of several that share
  /// the streams has a `label`, which goes before its lines, and no bar.
  Screen(bool json, const Layout& layout, Console& console, Log& log, std::string label = {});
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() override;

  void note(const std::string& text) override;
  void warn(const std::string& text) override;
  void step(const Progress& progress) override;
  void report(const Progress& progress, std::uint64_t res64) override;
  /// Throws std::system_error if JSON was asked for and cannot be written.
  void result(const std::string& json) override;

  /// The time since the last report starts anew.
  void reset_timer() { last_report_ = std::chrono::steady_clock::now(); }

 private:
  void show(const std::string& text, Console::Priority priority = Console::Priority::kMessage);
  void erase_bar();

  bool json_;
  const Layout& layout_;
  Console& console_;
  Log& log_;
  std::string label_;
  Console::Stream text_stream_;
  bool live_;
  std::atomic<bool> bar_shown_ = false;  ///< The stop watchdog's thread writes notes too.
  std::chrono::steady_clock::time_point bar_drawn_;
  std::chrono::steady_clock::time_point last_report_ = std::chrono::steady_clock::now();
  std::uint64_t reports_ = 0;
};

}  // namespace lehmer
