// What the engines need of the CUDA runtime, in plain C++ with an owner for each resource. Failures throw DeviceError.
//
// runtime.cpp implements this on a card; the kernels' tests implement it on the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/simt.hpp"

namespace lehmer::gpu {

/// Owns one resource of the runtime.
using Handle = std::unique_ptr<void, void (*)(void*)>;

/// Makes a card the calling thread's own. Everything below acts on that card.
void use_card(int index);

/// What may still be allocated: all that is free, less what a display needs.
std::size_t free_bytes_on_card();
/// Throws OutOfMemory.
Handle allocate_on_card(std::size_t bytes);
/// Host memory that the card can copy to while the host does other things.
Handle allocate_pinned(std::size_t bytes);

template <class T, Handle (*Allocate)(std::size_t) = allocate_on_card>
class Buffer {
 public:
  explicit Buffer(std::size_t count) : memory_(Allocate(count * sizeof(T))), count_(count) {}
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }

 private:
  Handle memory_;
  std::size_t count_;
};

template <class T>
using PinnedBuffer = Buffer<T, allocate_pinned>;

struct KernelEntry {
  const void* function = nullptr;
  int threads = 0;
  std::size_t shared_bytes = 0;
};

template <class Params>
struct Kernel : KernelEntry {};

/// Lets the kernel have its shared memory, and tells how many of its blocks a multiprocessor holds.
int admit(const KernelEntry& kernel);

/// `strides` are in bytes, for the second and third dimensions; `sizes` and `box` count doubles.
simt::BoxMap map_boxes(void* base, std::array<std::uint64_t, 3> sizes, std::array<std::uint64_t, 2> strides,
                       std::array<std::uint32_t, 3> box);

/// A point in a queue.
class Event {
 public:
  Event();
  /// Sleeps until the queue has passed the point; returns at once if none was marked.
  void wait() const;

 private:
  friend class Queue;
  Handle handle_;
};

/// Launches recorded once, to be replayed at the cost of one.
struct Recording {
  Handle handle;
};

/// Work that the card does in order, while the host goes on. The host sleeps whenever it is a few hundred launches
/// ahead, or two on a card that drives a display.
class Queue {
 public:
  Queue();

  template <class Params>
  void launch(const Kernel<Params>& kernel, std::size_t blocks, const Params& params) {
    launch_entry(kernel, blocks, &params, sizeof(Params));
  }
  /// Between any two kinds of memory. Unpinned host memory has been read when this returns.
  void copy(void* to, const void* from, std::size_t bytes);
  void clear(void* memory, std::size_t bytes);

  template <class T>
  Buffer<T> upload(std::span<const T> values) {
    Buffer<T> buffer(values.size());
    copy(buffer.data(), values.data(), buffer.bytes());
    return buffer;
  }
  template <class T>
  Buffer<T> zeros(std::size_t count) {
    Buffer<T> buffer(count);
    clear(buffer.data(), buffer.bytes());
    return buffer;
  }

  /// Records, without running it, what `work` queues.
  Recording record(const std::function<void()>& work);
  void replay(const Recording& recording);

  /// Tells of launches that a library makes in native().
  void count_launches(int launches);

  void mark(Event& event);
  /// Later work waits for the event; the host does not.
  void follow(const Event& event);
  /// Sleeps until the queue is empty.
  void wait() {
    mark(end_);
    end_.wait();
  }

  /// The cudaStream_t.
  [[nodiscard]] void* native() const { return handle_.get(); }

 private:
  void launch_entry(const KernelEntry& kernel, std::size_t blocks, const void* params, std::size_t bytes);

  Handle handle_;
  Event end_;
  std::array<Event, 2> milestones_;
  std::size_t milestones_made_ = 0;
  int launches_per_milestone_ = 1;
  int launches_since_milestone_ = 0;
  bool recording_ = false;
};

constexpr std::size_t blocks_for(std::size_t items, std::size_t per_block) {
  return (items + per_block - 1) / per_block;
}

}  // namespace lehmer::gpu
