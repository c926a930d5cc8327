#include "emulator/machine.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <numeric>
#include <random>

#include <vector>

namespace lehmer::test::emulator {
namespace {

namespace context = boost::context;
using gpu::simt::kWarp;

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

void perform(std::vector<Copy>& copies) {
  for (const Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
  copies.clear();
}

struct Barrier {
  int arrived = 0;
  int phase = 0;
  bool yes = false;
  bool verdict = false;
};

struct Mailbox {
  int arrivals = 0;
  int arrived = 0;
  int phase = 0;
  std::int64_t bytes_due = 0;
  std::vector<Copy> copies;

  void close_phase_if_complete() {
    if (arrived < arrivals || bytes_due != 0) return;
    arrived = 0;
    ++phase;
  }
};

struct Thread {
  context::fiber fibre;
  context::fiber scheduler;
  const int* awaited = nullptr;  ///< The thread sleeps while this phase stays at `seen`.
  int seen = 0;
  std::vector<Copy> sends;
  bool awaited_kernels = false;
  bool yielded = false;  ///< To the copy engine, since its last send.

  [[nodiscard]] bool can_run() const { return fibre && (awaited == nullptr || *awaited != seen); }
};

struct alignas(128) Line {
  std::byte bytes[128];
};

struct Block {
  int index = 0;
  std::vector<Line> shared;
  std::array<Barrier, 16> barriers;
  std::array<Barrier, kWarp> warp_barriers;
  std::array<int, kWarp> broadcasts{};
  std::map<const void*, Mailbox> mailboxes;
  std::vector<Thread> threads;
  std::size_t running = 0;
};

struct Machine {
  std::minstd_rand random;
  std::size_t resident_blocks = 2;
  context::pooled_fixedsize_stack stacks{32 << 10};
  int blocks = 0;
  Block* block = nullptr;
  int thread = 0;
} machine;

Thread& current() { return machine.block->threads[static_cast<std::size_t>(machine.thread)]; }

void sleep_through(const int& phase, int seen) {
  Thread& self = current();
  self.awaited = &phase;
  self.seen = seen;
  self.scheduler = std::move(self.scheduler).resume();
  self.awaited = nullptr;
}

void give_way() { sleep_through(machine.blocks, -1); }

bool wait_at(Barrier& barrier, int threads, bool yes) {
  const int phase = barrier.phase;
  barrier.yes |= yes;
  if (++barrier.arrived == threads) barrier = {.phase = phase + 1, .verdict = barrier.yes};
  sleep_through(barrier.phase, phase);
  return barrier.verdict;
}

void start(Block& block, const gpu::KernelEntry& kernel, const void* params) {
  block.shared.resize(kernel.shared_bytes / sizeof(Line) + 1);
  std::memset(block.shared.data(), kPoison, block.shared.size() * sizeof(Line));
  block.running = static_cast<std::size_t>(kernel.threads);
  block.threads.resize(block.running);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it was a function before it was a KernelEntry.
  auto* const body = reinterpret_cast<void (*)(const void*, void*)>(const_cast<void*>(kernel.function));
  for (Thread& thread : block.threads) {
    thread.fibre = {std::allocator_arg, machine.stacks, [&thread, &block, body, params](context::fiber&& scheduler) {
                      thread.scheduler = std::move(scheduler);
                      body(params, block.shared.data());
                      require(thread.awaited_kernels, "a thread did not await earlier kernels");
                      require(thread.sends.empty(), "a thread ended before its copies had left");
                      --block.running;
                      return std::move(thread.scheduler);
                    }};
  }
}

/// Runs each thread of a warp that can, up to its next wait. Tells whether any could.
bool step_warp(Block& block, unsigned warp) {
  machine.block = &block;
  bool any = false;
  const auto shuffle = static_cast<unsigned>(machine.random());
  for (unsigned i = 0; i < kWarp; ++i) {
    machine.thread = static_cast<int>(warp * kWarp + (i * (shuffle >> 8 | 1) + shuffle) % kWarp);
    Thread& thread = current();
    if (!thread.can_run()) continue;
    thread.fibre = std::move(thread.fibre).resume();
    any = true;
  }
  return any;
}

bool step_block(Block& block) {
  const auto warps = static_cast<unsigned>(block.threads.size() / kWarp);
  const auto first = static_cast<unsigned>(machine.random());
  for (unsigned i = 0; i < warps; ++i) {
    const unsigned warp = (first + i) % warps;
    if (!step_warp(block, warp)) continue;
    while (machine.random() % 8 != 0 && step_warp(block, warp)) continue;
    return true;
  }
  return false;
}

/// Calls visit(global, shared, bytes) for each contiguous piece of a box.
void for_each_piece(const gpu::simt::BoxMap* map, std::array<int, 3> corner, const void* shared,
                    const std::function<void(std::byte*, std::size_t, std::size_t)>& visit) {
  Boxes boxes{};
  std::memcpy(&boxes, map, sizeof boxes);
  for (std::size_t i = 0; i < 3; ++i) {
    require(corner[i] >= 0 && corner[i] + boxes.box[i] <= boxes.sizes[i], "a box lies outside its array");
  }
  require(reinterpret_cast<std::uintptr_t>(shared) % sizeof(Line) == 0, "a box is misaligned in shared memory");
  const std::size_t bytes = boxes.box[0] * sizeof(double);
  for (std::size_t z = 0; z < boxes.box[2]; ++z) {
    for (std::size_t y = 0; y < boxes.box[1]; ++y) {
      visit(boxes.base + corner[0] * sizeof(double) + (corner[1] + y) * boxes.strides[0] +
                (corner[2] + z) * boxes.strides[1],
            (z * boxes.box[1] + y) * bytes, bytes);
    }
  }
}

}  // namespace

void require(bool condition, const char* complaint) {
  if (condition) return;
  std::fprintf(stderr, "emulated card: %s\n", complaint);
  std::abort();
}

void seed_machine(std::uint32_t seed) { machine.random.seed(seed); }
void set_resident_blocks(int blocks) { machine.resident_blocks = static_cast<std::size_t>(blocks); }

void run_kernel(const gpu::KernelEntry& kernel, int blocks, const void* params) {
  machine.blocks = blocks;
  std::vector<int> waiting(static_cast<std::size_t>(blocks));
  std::iota(waiting.begin(), waiting.end(), 0);
  std::shuffle(waiting.begin(), waiting.end(), machine.random);
  std::list<Block> resident;
  while (!waiting.empty() || !resident.empty()) {
    for (; !waiting.empty() && resident.size() < machine.resident_blocks; waiting.pop_back()) {
      resident.emplace_back().index = waiting.back();
      start(resident.back(), kernel, params);
    }
    const auto block = std::next(resident.begin(), static_cast<std::ptrdiff_t>(machine.random() % resident.size()));
    require(step_block(*block), "a block has deadlocked");
    if (block->running == 0) resident.erase(block);
  }
}

}  // namespace lehmer::test::emulator

namespace lehmer::gpu::simt {

namespace emulator = test::emulator;
using emulator::machine;

int thread() { return machine.thread; }
int thread_again() { return machine.thread; }
int uniform(int value) {
  int& broadcast = machine.block->broadcasts.at(machine.thread / kWarp);
  sync_warp();
  if (elected()) broadcast = value;
  sync_warp();
  return broadcast;
}

bool elected() { return machine.thread % kWarp == 0; }
int block() { return machine.block->index; }
int blocks() { return machine.blocks; }
void await_earlier_kernels() { emulator::current().awaited_kernels = true; }

void sync_warp(int lanes) { wait_at(machine.block->warp_barriers.at(machine.thread / kWarp), lanes, false); }
void sync(int id, int threads) { vote(id, threads, false); }
bool vote(int id, int threads, bool yes) { return wait_at(machine.block->barriers.at(id), threads, yes); }

std::uint32_t read_flags(const std::uint32_t* flags) {
  emulator::give_way();
  return *flags;
}

void set_flags(std::uint32_t* flags, std::uint32_t bits) {
  emulator::give_way();
  *flags |= bits;
}

bool set_flags_if_none(std::uint32_t* flags, std::uint32_t bits) {
  if (read_flags(flags) != 0) return false;
  *flags = bits;
  return true;
}

void clear_flags(std::uint32_t* flags) { *flags = 0; }
void raise(std::uint32_t* peak, std::uint32_t value) { *peak = std::max(*peak, value); }
void atomic_add(std::uint64_t* sum, std::uint64_t value) { *sum += value; }
void atomic_add_warp(std::uint64_t* sum, std::uint32_t value) {
  sync_warp();  // A lane that has left early deadlocks here.
  *sum += value;
}

std::uint32_t subtract_if_at_least(std::uint32_t x, std::uint32_t y) { return x >= y ? x - y : x; }

std::uint64_t multiply_add_wide(std::int32_t a, std::int32_t b, std::uint64_t sum) {
  return sum + static_cast<std::uint64_t>(std::int64_t{a} * b);
}

std::int64_t multiply_add_64(std::int64_t a, std::uint32_t b, std::int64_t sum) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * b + static_cast<std::uint64_t>(sum));
}

void multiply_add_96(std::uint32_t a, std::uint32_t b, std::uint64_t& low, std::uint32_t& high) {
  high += __builtin_add_overflow(low, std::uint64_t{a} * b, &low) ? 1 : 0;
}

std::int32_t low_signed(std::int32_t x, std::uint32_t bits) { return x << (32 - bits) >> (32 - bits); }

std::uint32_t blend(std::uint32_t x, std::uint32_t y, std::uint32_t mask) { return (x & ~mask) | (y & mask); }

void* flipped(void* shared, std::uint32_t bits) {
  const auto low = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(shared) % sizeof(emulator::Line));
  return static_cast<std::byte*>(shared) - low + (low ^ bits);
}

void read_once(double& first, double& second, const void* global) {
  first = static_cast<const double*>(global)[0];
  second = static_cast<const double*>(global)[1];
}

void open_mailbox(Mailbox* mailbox, int arrivals) { machine.block->mailboxes[mailbox].arrivals = arrivals; }
void arrive(Mailbox* mailbox) { expect(mailbox, 0); }

void expect(Mailbox* mailbox, std::uint32_t bytes) {
  emulator::Mailbox& state = machine.block->mailboxes.at(mailbox);
  ++state.arrived;
  state.bytes_due += bytes;
  state.close_phase_if_complete();
}

void await(Mailbox* mailbox, int phase) {
  emulator::Mailbox& state = machine.block->mailboxes.at(mailbox);
  // As on a card, a thread that is overtaken by two phases waits on.
  while (state.phase % 2 == phase % 2) emulator::sleep_through(state.phase, state.phase);
  perform(state.copies);
}

void fetch_table(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox) {
  emulator::Mailbox& state = machine.block->mailboxes.at(mailbox);
  std::memset(shared, emulator::kPoison, bytes);
  state.copies.push_back({shared, global, bytes});
  state.bytes_due -= bytes;
  state.close_phase_if_complete();
}

void fetch(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox) {
  emulator::require(emulator::current().awaited_kernels, "a fetch came before earlier kernels were awaited");
  fetch_table(shared, global, bytes, mailbox);
}

void announce(const BoxMap* /*map*/) {}

void fetch_box(void* shared, const BoxMap* map, int x, int y, int z, Mailbox* mailbox) {
  emulator::for_each_piece(map, {x, y, z}, shared, [&](std::byte* global, std::size_t offset, std::size_t bytes) {
    fetch(static_cast<std::byte*>(shared) + offset, global, static_cast<std::uint32_t>(bytes), mailbox);
  });
}

void yield_to_copies() { emulator::current().yielded = true; }
void send(void* global, const void* shared, std::uint32_t bytes, bool /*stays*/) {
  emulator::require(emulator::current().yielded, "a send came without a fence");
  emulator::current().sends.push_back({global, shared, bytes});
}

void send_box(const BoxMap* map, int x, int y, int z, const void* shared) {
  emulator::for_each_piece(map, {x, y, z}, shared, [&](std::byte* global, std::size_t offset, std::size_t bytes) {
    send(global, static_cast<const std::byte*>(shared) + offset, static_cast<std::uint32_t>(bytes), false);
  });
}

void await_sent() {
  perform(emulator::current().sends);
  emulator::current().yielded = false;
}

}  // namespace lehmer::gpu::simt
