// Offsets count the bytes since the start, and only increase. Producers share a robust mutex, since one may be killed
// at any time; the single consumer needs none.
#include "cli/console.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <mutex>
#include <new>
#include <span>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kCapacity = 8 << 20;
/// By Console::Priority: the number of pending bytes from which a text is dropped.
constexpr std::array<std::size_t, 3> kDropThresholds{1, 4 << 20, 6 << 20};
constexpr std::chrono::milliseconds kPollInterval{2};
/// How long write_result() waits to learn of a write error, which the next call would otherwise report.
constexpr Seconds kResultWriteTimeout{0.1};
constexpr Seconds kTextDrainTimeout{0.25};
constexpr Seconds kResultDrainTimeout{1};

/// A mutex in shared memory that the death of its holder releases.
class RobustMutex {
 public:
  RobustMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &attributes);
    pthread_mutexattr_destroy(&attributes);
  }

  void lock() {
    if (pthread_mutex_lock(&mutex_) == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
  }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_{};
};

bool is_same_file(int first_descriptor, int second_descriptor) {
  struct stat first{};
  struct stat second{};
  return fstat(first_descriptor, &first) == 0 && fstat(second_descriptor, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

class Console::Buffer {
 public:
  /// Uses a duplicate of `descriptor`: if that is closed, its number may later be a file's.
  explicit Buffer(int descriptor)
      : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
        bytes_(static_cast<char*>(memory_shared_with_workers(kCapacity)), kCapacity) {
    sem_init(&append_count_, /*pshared=*/1, 0);
    std::thread([this] { run_writer(); }).detach();
  }

  bool append_text(std::string_view text, Priority priority) {
    const std::scoped_lock lock(mutex_);
    if (get_pending_bytes() < kDropThresholds.at(std::to_underlying(priority)) &&
        append(format_drop_notice() + std::string(text))) {
      dropped_line_count_ = 0;
      return true;
    }
    if (priority != Priority::kRedraw) ++dropped_line_count_;
    return false;
  }

  void append_result(std::string_view line) {
    const bool was_empty = get_pending_bytes() == 0;
    while (!try_append_result(line)) {
      if (is_stop_requested()) {
        result_error_ = EAGAIN;
        return;
      }
      std::this_thread::sleep_for(kPollInterval);
    }
    const auto deadline = Clock::now() + kResultWriteTimeout;
    while (was_empty && has_pending_result() && Clock::now() < deadline) std::this_thread::sleep_for(kPollInterval);
  }

  void drain() {
    while (get_pending_bytes() > 0) {
      if (time_since_stop_ > (has_pending_result() ? kResultDrainTimeout : kTextDrainTimeout)) break;
      const Clock::time_point start = Clock::now();
      std::this_thread::sleep_for(kPollInterval);
      if (is_stop_requested()) time_since_stop_ += Clock::now() - start;
    }
    if (has_pending_result()) result_error_ = EAGAIN;
  }

  [[nodiscard]] int get_result_error() const { return result_error_; }

 private:
  [[nodiscard]] std::size_t get_pending_bytes() const {
    const std::uint64_t read_offset = read_offset_;  // First, so that it cannot pass the other.
    return write_offset_ - read_offset;
  }

  [[nodiscard]] bool has_pending_result() const { return read_offset_ < result_end_offset_; }

  [[nodiscard]] std::string format_drop_notice() const {
    if (dropped_line_count_ == 0) return {};
    return fmt::format("Lines dropped while the output was blocked: {}.\n", dropped_line_count_);
  }

  bool try_append_result(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    return append(line, /*is_result=*/true);
  }

  /// With `mutex_` held. False if `text` does not fit.
  bool append(std::string_view text, bool is_result = false) {
    if (get_pending_bytes() + text.size() > kCapacity) return false;
    const std::span tail = bytes_.subspan(write_offset_ % kCapacity);
    const std::size_t copied = text.copy(tail.data(), tail.size());
    text.copy(bytes_.data(), text.size(), copied);
    if (is_result) result_end_offset_ = write_offset_ + text.size();
    write_offset_ += text.size();
    sem_post(&append_count_);
    return true;
  }

  [[noreturn]] void run_writer() {
    // Signals are for the main thread, and a closed pipe is only an error.
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
    for (;;) {
      sem_wait(&append_count_);
      while (get_pending_bytes() > 0) write_pending_bytes();
    }
  }

  void write_pending_bytes() {
    const std::size_t size = get_pending_bytes();
    const std::span tail = bytes_.subspan(read_offset_ % kCapacity);
    const std::size_t tail_size = std::min(size, tail.size());
    const std::array parts{iovec{tail.data(), tail_size}, iovec{bytes_.data(), size - tail_size}};
    if (const ssize_t written = writev(descriptor_, parts.data(), parts.size()); written >= 0) {
      read_offset_ += static_cast<std::size_t>(written);
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd output{descriptor_, POLLOUT, 0};
      poll(&output, 1, -1);
    } else {
      if (has_pending_result()) result_error_ = errno;
      read_offset_ += size;
    }
  }

  int descriptor_;
  std::span<char> bytes_;
  RobustMutex mutex_;
  sem_t append_count_{};
  std::atomic<std::uint64_t> read_offset_ = 0;
  std::atomic<std::uint64_t> write_offset_ = 0;
  std::atomic<std::uint64_t> result_end_offset_ = 0;  ///< Of the latest result.
  std::atomic<int> result_error_ = 0;                 ///< The errno with which a result was lost, or 0.
  std::uint64_t dropped_line_count_ = 0;
  Seconds time_since_stop_{};  ///< Spent in drain(), over all its calls.
};

Console::Console() {
  const auto create_buffer = [](int descriptor) {
    return new (memory_shared_with_workers(sizeof(Buffer))) Buffer(descriptor);
  };
  Buffer* const output = create_buffer(STDOUT_FILENO);
  buffers_ = {output, is_same_file(STDOUT_FILENO, STDERR_FILENO) ? output : create_buffer(STDERR_FILENO)};
}

bool Console::write_text(Stream stream, std::string_view text, Priority priority) {
  return buffers_.at(std::to_underlying(stream))->append_text(text, priority);
}

void Console::write_result(std::string_view line) {
  buffers_.front()->append_result(line);
  check_results();
}

void Console::drain() {
  for (Buffer* const buffer : buffers_) buffer->drain();
}

void Console::check_results() const {
  if (const int error = buffers_.front()->get_result_error(); error != 0) {
    throw std::system_error(error, std::generic_category(),
                            error == EAGAIN
                                ? "cannot write standard output, which was still blocked after the stop signal"
                                : "cannot write standard output");
  }
}

}  // namespace lehmer
