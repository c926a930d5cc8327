// All that a kernel knows of the machine: who it is, barriers, atomics, and Hopper's copy engine.
//
// Under nvcc these are single instructions. Under a plain C++ compiler they are only declared, and the tests supply a
// machine that runs each thread as a fibre, so that the kernels that ship run without a card.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define LEHMER_DEVICE __device__ __forceinline__
#define LEHMER_SHARED_CODE __host__ __device__ __forceinline__
#define LEHMER_UNROLL _Pragma("unroll")
#define LEHMER_KEEP_LOOP _Pragma("unroll 1")
#else
#define LEHMER_DEVICE inline
#define LEHMER_SHARED_CODE inline
#define LEHMER_UNROLL
#define LEHMER_KEEP_LOOP
#endif

namespace lehmer::gpu::simt {

inline constexpr int kWarp = 32;

/// Later cards than these have the copy engine too, but not the shared memory that makes it pay.
LEHMER_SHARED_CODE constexpr bool has_copy_engine(int compute_capability) {
  return compute_capability >= 90 && compute_capability < 120;
}

/// Describes a three-dimensional array of doubles, and the box of it that one copy moves. Made by map_boxes().
struct alignas(128) BoxMap {
  std::byte opaque[128];
};

/// Counts arrivals and bytes in shared memory, phase after phase.
using Mailbox = std::uint64_t;

#ifdef __CUDACC__
#define LEHMER_PRIMITIVE LEHMER_DEVICE
#else
#define LEHMER_PRIMITIVE
#endif

/// Read afresh at each call: the compiler would otherwise hoist all index arithmetic out of a loop and spill it.
LEHMER_PRIMITIVE int thread();
/// The same by another route, so that addresses are computed again instead of being kept in registers, or spilt.
LEHMER_PRIMITIVE int thread_again();
/// The value of the warp's first thread. The compiler then knows that all have the same, and keeps what follows from it
/// out of the threads' own registers. The whole warp calls it together.
LEHMER_PRIMITIVE int uniform(int value);
/// True in one thread of the warp, always the same. The whole warp calls it together.
LEHMER_PRIMITIVE bool elected();
LEHMER_PRIMITIVE int block();
LEHMER_PRIMITIVE int blocks();
/// Must come before the first access to anything that an earlier kernel touches. Until then the two may overlap.
LEHMER_PRIMITIVE void await_earlier_kernels();

/// A barrier for the warp's first `lanes` threads.
LEHMER_PRIMITIVE void sync_warp(int lanes = kWarp);
/// Barrier number `id`, for `threads` threads.
LEHMER_PRIMITIVE void sync(int id, int threads);
/// As sync; tells whether any of the threads said yes.
LEHMER_PRIMITIVE bool vote(int id, int threads, bool yes);

// Flags between blocks. A write releases and a read acquires.
LEHMER_PRIMITIVE std::uint32_t read_flags(const std::uint32_t* flags);
LEHMER_PRIMITIVE void set_flags(std::uint32_t* flags, std::uint32_t bits);
LEHMER_PRIMITIVE bool set_flags_if_none(std::uint32_t* flags, std::uint32_t bits);
LEHMER_PRIMITIVE void clear_flags(std::uint32_t* flags);
/// *peak = max(*peak, value). The whole warp calls it together.
LEHMER_PRIMITIVE void raise(std::uint32_t* peak, std::uint32_t value);
LEHMER_PRIMITIVE void atomic_add(std::uint64_t* sum, std::uint64_t value);
/// *sum += value of every lane. The whole warp calls it together.
LEHMER_PRIMITIVE void atomic_add_warp(std::uint64_t* sum, std::uint32_t value);

/// x - y if x >= y, else x.
LEHMER_PRIMITIVE std::uint32_t subtract_if_at_least(std::uint32_t x, std::uint32_t y);
/// These two give a * b + sum modulo 2^64.
LEHMER_PRIMITIVE std::uint64_t multiply_add_wide(std::int32_t a, std::int32_t b, std::uint64_t sum);
LEHMER_PRIMITIVE std::int64_t multiply_add_64(std::int64_t a, std::uint32_t b, std::int64_t sum);
/// Adds a * b to the 96-bit number high * 2^64 + low.
LEHMER_PRIMITIVE void multiply_add_96(std::uint32_t a, std::uint32_t b, std::uint64_t& low, std::uint32_t& high);

/// The low `bits` bits of x, as a signed number.
LEHMER_PRIMITIVE std::int32_t low_signed(std::int32_t x, std::uint32_t bits);

/// The bits of y under the mask, and those of x elsewhere.
LEHMER_PRIMITIVE std::uint32_t blend(std::uint32_t x, std::uint32_t y, std::uint32_t mask);

/// An address in shared memory, with some of its lowest seven bits inverted.
LEHMER_PRIMITIVE void* flipped(void* shared, std::uint32_t bits);

/// Reads 16 aligned bytes, and lets them leave the caches first.
LEHMER_PRIMITIVE void read_once(double& first, double& second, const void* global);

// The copy engine (compute capability 9.0).
/// The mailbox may be used after yield_to_copies() and a barrier.
LEHMER_PRIMITIVE void open_mailbox(Mailbox* mailbox, int arrivals);
LEHMER_PRIMITIVE void arrive(Mailbox* mailbox);
/// Arrives, and adds `bytes` to what the current phase waits for.
LEHMER_PRIMITIVE void expect(Mailbox* mailbox, std::uint32_t bytes);
LEHMER_PRIMITIVE void await(Mailbox* mailbox, int phase);
/// For what no kernel writes, so it need not await earlier ones.
LEHMER_PRIMITIVE void fetch_table(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox);
/// For what is read only once: it is the first to leave the L2 cache.
LEHMER_PRIMITIVE void fetch(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox);
/// Brings a map to the copy engine ahead of its first use.
LEHMER_PRIMITIVE void announce(const BoxMap* map);
LEHMER_PRIMITIVE void fetch_box(void* shared, const BoxMap* map, int x, int y, int z, Mailbox* mailbox);
/// Orders this thread's accesses to shared memory before the copy engine's.
LEHMER_PRIMITIVE void yield_to_copies();
/// What `stays` is the last to leave the L2 cache, and the rest the first.
LEHMER_PRIMITIVE void send(void* global, const void* shared, std::uint32_t bytes, bool stays);
LEHMER_PRIMITIVE void send_box(const BoxMap* map, int x, int y, int z, const void* shared);
/// Waits until all that this thread has sent has left shared memory.
LEHMER_PRIMITIVE void await_sent();

}  // namespace lehmer::gpu::simt

#ifdef __CUDACC__
#include "common/simt_ptx.cuh"
#endif
