// Standard output and standard error, without blocking. A terminal that Ctrl-S has paused, or a pipe that nobody reads,
// must delay neither the work nor a stop.
//
// Every process appends to a ring buffer in shared memory, and a thread of the process that created the Console writes
// it out. So lines keep their order, and outlive a worker that crashes. Two streams on the same file share one buffer.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lehmer {

class Console {
 public:
  enum class Stream : std::uint8_t { kOutput, kError };

  /// Decides what is dropped first while a stream is blocked. The stream is told later how many lines it has missed.
  enum class Priority : std::uint8_t {
    kRedraw,    ///< Dropped if any output is pending, and not counted.
    kProgress,  ///< Dropped if 4 MiB are pending.
    kMessage,   ///< Dropped if 6 MiB are pending.
  };

  /// Call it before forking workers, which may use their copies but for drain(). The threads take no lock, so they are
  /// safe across fork(). They and the buffers last as long as the process. Throws std::system_error.
  Console();

  /// Never blocks. False if `text` was dropped. A write error is ignored.
  bool write_text(Stream stream, std::string_view text, Priority priority = Priority::kMessage);
  /// Writes to standard output. If 8 MiB are pending, it waits for space or a stop. Throws as check_results() does.
  void write_result(std::string_view line);

  /// Waits until all output is written. After a stop signal it waits at most 0.25 s, or 1 s for a result, and discards
  /// the rest.
  void drain();
  /// Throws std::system_error if a result could not be written, or was discarded.
  void check_results() const;

 private:
  class Buffer;

  std::array<Buffer*, 2> buffers_{};  ///< By Stream.
};

}  // namespace lehmer
