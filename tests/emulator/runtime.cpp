// runtime.hpp on the emulated card. A queue does its work at once.
#include "common/runtime.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "emulator/machine.hpp"
#include "gpu.hpp"

namespace lehmer::gpu {
namespace {

using Launches = std::vector<std::function<void()>>;
constexpr std::size_t kMemory = std::size_t{1} << 30;
constexpr std::size_t kGuard = 2048;
constexpr std::align_val_t kAlignment{256};

template <class T>
Handle own(T* object) {
  return {object, [](void* owned) { delete static_cast<T*>(owned); }};
}

struct Stream {
  Launches* recording = nullptr;
};

}  // namespace

using test::emulator::submit;

std::vector<Card> cards() {
  Card card;
  card.name = "Emulated card";
  card.compute_capability = 90;
  card.multiprocessors = 3;

  card.shared_bytes_per_block = 227 << 10;
  return {card};
}

void use_card(int /*index*/) {}

std::size_t free_bytes_on_card() { return kMemory; }

// A guard lies on each side, and must be intact at the end. The first begins with the size.
Handle allocate_on_card(std::size_t bytes) {
  auto* const memory = static_cast<std::byte*>(::operator new(bytes + 2 * kGuard, kAlignment));
  std::memset(memory, test::emulator::kPoison, bytes + 2 * kGuard);
  std::memcpy(memory, &bytes, sizeof bytes);
  return {memory + kGuard, [](void* inside) {
            std::byte* const start = static_cast<std::byte*>(inside) - kGuard;
            std::size_t size = 0;
            std::memcpy(&size, start, sizeof size);
            const auto intact = [](const std::byte* from, std::size_t count) {
              return std::all_of(from, from + count,
                                 [](std::byte b) { return b == std::byte{test::emulator::kPoison}; });
            };
            test::emulator::require(
                intact(start + sizeof size, kGuard - sizeof size) && intact(start + kGuard + size, kGuard),
                "a kernel wrote outside its buffer");
            ::operator delete(start, kAlignment);
          }};
}

Handle allocate_pinned(std::size_t bytes) { return allocate_on_card(bytes); }

int admit(const KernelEntry& /*kernel*/) { return 1; }

simt::BoxMap map_boxes(void* base, std::array<std::uint64_t, 3> sizes, std::array<std::uint64_t, 2> strides,
                       std::array<std::uint32_t, 3> box) {
  const test::emulator::Boxes boxes{static_cast<std::byte*>(base), sizes, strides, box};
  simt::BoxMap map{};
  std::memcpy(&map, &boxes, sizeof boxes);
  return map;
}

Event::Event() : handle_(nullptr, nullptr) {}
void Event::wait() const {}

Queue::Queue() : handle_(own(new Stream)) {}

void Queue::launch_entry(const KernelEntry& kernel, std::size_t blocks, const void* params, std::size_t bytes) {
  const std::shared_ptr<void> kept = allocate_on_card(bytes);
  std::memcpy(kept.get(), params, bytes);
  submit(handle_.get(), [=] { test::emulator::run_kernel(kernel, static_cast<int>(blocks), kept.get()); });
}

void Queue::copy(void* to, const void* from, std::size_t bytes) {
  submit(handle_.get(), [=] { std::memcpy(to, from, bytes); });
}

void Queue::clear(void* memory, std::size_t bytes) {
  submit(handle_.get(), [=] { std::memset(memory, 0, bytes); });
}

Recording Queue::record(const std::function<void()>& work) {
  Recording recording{own(new Launches)};
  static_cast<Stream*>(handle_.get())->recording = static_cast<Launches*>(recording.handle.get());
  work();
  static_cast<Stream*>(handle_.get())->recording = nullptr;
  return recording;
}

void Queue::replay(const Recording& recording) {
  for (const auto& launch : *static_cast<Launches*>(recording.handle.get())) submit(handle_.get(), launch);
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): on a card they are not.
void Queue::count_launches(int /*launches*/) {}
void Queue::mark(Event& /*event*/) {}
void Queue::follow(const Event& /*event*/) {}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace lehmer::gpu

void lehmer::test::emulator::submit(void* stream, std::function<void()> work) {
  gpu::Launches* recording = static_cast<gpu::Stream*>(stream)->recording;
  if (recording == nullptr) return work();
  recording->push_back(std::move(work));
}
