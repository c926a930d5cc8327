// The primitives of simt.hpp on a card.
#pragma once

namespace lehmer::gpu::simt {

LEHMER_DEVICE int thread() {
  int index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index >= 0 && index < 1024);
  return index;
}

LEHMER_DEVICE int thread_again() {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return (thread() & -kWarp) | (lane & (kWarp - 1));
}

LEHMER_DEVICE int uniform(int value) { return __shfl_sync(~0U, value, 0); }

// PTX elects the same thread of a mask every time, which await_sent relies on.
LEHMER_DEVICE bool elected() {
#if __CUDA_ARCH__ >= 900
  int yes;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p;}" : "=r"(yes));
  return yes != 0;
#else
  return threadIdx.x % kWarp == 0;
#endif
}

LEHMER_DEVICE int block() { return static_cast<int>(blockIdx.x); }
LEHMER_DEVICE int blocks() { return static_cast<int>(gridDim.x); }

LEHMER_DEVICE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

LEHMER_DEVICE void sync_warp(int lanes) { __syncwarp(~0U >> (kWarp - lanes)); }
LEHMER_DEVICE void sync(int id, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }

LEHMER_DEVICE bool vote(int id, int threads, bool yes) {
  int any;
  asm volatile("{.reg .pred p; setp.ne.s32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.s32 %0, 1, 0, p;}"
               : "=r"(any)
               : "r"(id), "r"(threads), "r"(static_cast<int>(yes))
               : "memory");
  return any != 0;
}

LEHMER_DEVICE std::uint32_t read_flags(const std::uint32_t* flags) {
  std::uint32_t value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flags) : "memory");
  return value;
}

LEHMER_DEVICE void set_flags(std::uint32_t* flags, std::uint32_t bits) {
  asm volatile("red.release.gpu.global.or.b32 [%0], %1;" ::"l"(flags), "r"(bits) : "memory");
}

LEHMER_DEVICE bool set_flags_if_none(std::uint32_t* flags, std::uint32_t bits) {
  std::uint32_t before;
  asm volatile("atom.acq_rel.gpu.global.cas.b32 %0, [%1], 0, %2;" : "=r"(before) : "l"(flags), "r"(bits) : "memory");
  return before == 0;
}

LEHMER_DEVICE void clear_flags(std::uint32_t* flags) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], 0;" ::"l"(flags) : "memory");
}

LEHMER_DEVICE void raise(std::uint32_t* peak, std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  value = __reduce_max_sync(~0U, value);
#else
  for (int distance = 1; distance < kWarp; distance *= 2) value = max(value, __shfl_xor_sync(~0U, value, distance));
#endif
  // A stale read can only be too low, and costs no more than the atomic that it failed to spare.
  if (threadIdx.x % kWarp == 0 && value > __ldca(peak)) atomicMax(peak, value);
}

LEHMER_DEVICE void atomic_add(std::uint64_t* sum, std::uint64_t value) {
  asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(sum), "l"(value));
}

LEHMER_DEVICE void atomic_add_warp(std::uint64_t* sum, std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  const std::uint64_t total =
      (std::uint64_t{__reduce_add_sync(~0U, value >> 16)} << 16) + __reduce_add_sync(~0U, value & 0xffff);
#else
  std::uint64_t total = value;
  for (int distance = 1; distance < kWarp; distance *= 2) total += __shfl_xor_sync(~0U, total, distance);
#endif
  if (threadIdx.x % kWarp == 0) atomic_add(sum, total);
}

// One VIADDMNMX from 9.0 on. Written in C++, it becomes a comparison and a predicated subtraction.
LEHMER_DEVICE std::uint32_t subtract_if_at_least(std::uint32_t x, std::uint32_t y) { return __viaddmin_u32(x, -y, x); }

// ptxas fuses each pair of multiply-adds into one IMAD.WIDE, whereas it splits mad.wide into a product and a sum.
LEHMER_DEVICE std::uint64_t multiply_add_wide(std::int32_t a, std::int32_t b, std::uint64_t sum) {
  asm("{.reg .s32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.s32 l, %1, %2, l; madc.hi.s32 h, %1, %2, h; mov.b64 %0, {l, h};}"
      : "+l"(sum)
      : "r"(a), "r"(b));
  return sum;
}

LEHMER_DEVICE std::int64_t multiply_add_64(std::int64_t a, std::uint32_t b, std::int64_t sum) {
  asm("{.reg .u32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.u32 l, %1, %3, l; madc.hi.u32 h, %1, %3, h;"
      "mad.lo.u32 h, %2, %3, h; mov.b64 %0, {l, h};}"
      : "+l"(sum)
      : "r"(static_cast<std::uint32_t>(a)), "r"(static_cast<std::uint32_t>(a >> 32)), "r"(b));
  return sum;
}

LEHMER_DEVICE void multiply_add_96(std::uint32_t a, std::uint32_t b, std::uint64_t& low, std::uint32_t& high) {
  asm("{.reg .u32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.u32 l, %2, %3, l; madc.hi.cc.u32 h, %2, %3, h;"
      "addc.u32 %1, %1, 0; mov.b64 %0, {l, h};}"
      : "+l"(low), "+r"(high)
      : "r"(a), "r"(b));
}

LEHMER_DEVICE std::int32_t low_signed(std::int32_t x, std::uint32_t bits) {
  std::int32_t low;
  asm("szext.wrap.s32 %0, %1, %2;" : "=r"(low) : "r"(x), "r"(bits));
  return low;
}

LEHMER_DEVICE std::uint32_t blend(std::uint32_t x, std::uint32_t y, std::uint32_t mask) {
  std::uint32_t mixed;
  asm("lop3.b32 %0, %1, %2, %3, 0xd8;" : "=r"(mixed) : "r"(x), "r"(y), "r"(mask));
  return mixed;
}

LEHMER_DEVICE std::uint32_t address(const void* shared) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
}

LEHMER_DEVICE void* flipped(void* shared, std::uint32_t bits) {
  return __cvta_shared_to_generic(address(shared) ^ bits);
}

LEHMER_DEVICE void read_once(double& first, double& second, const void* global) {
  const double2 both = __ldcs(static_cast<const double2*>(global));
  first = both.x;
  second = both.y;
}

// Kernels that use the copy engine only trap on older architectures: see kernel.hpp.
#if __CUDA_ARCH__ >= 900
#define LEHMER_COPY_ENGINE(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define LEHMER_COPY_ENGINE(...) __trap()
#endif

LEHMER_DEVICE std::uint64_t eviction_policy([[maybe_unused]] bool stays) {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
#if __CUDA_ARCH__ >= 900
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(last));
#endif
  return stays ? last : first;
}

LEHMER_DEVICE void yield_to_copies() { LEHMER_COPY_ENGINE("fence.proxy.async.shared::cta;" ::); }

LEHMER_DEVICE void open_mailbox(Mailbox* mailbox, int arrivals) {
  LEHMER_COPY_ENGINE("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(mailbox)), "r"(arrivals));
}

LEHMER_DEVICE void arrive(Mailbox* mailbox) {
  LEHMER_COPY_ENGINE("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(mailbox)));
}

LEHMER_DEVICE void expect(Mailbox* mailbox, std::uint32_t bytes) {
  LEHMER_COPY_ENGINE("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address(mailbox)), "r"(bytes));
}

LEHMER_DEVICE void await(Mailbox* mailbox, int phase) {
  LEHMER_COPY_ENGINE(
      "{.reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again;}" ::"r"(
          address(mailbox)),
      "r"(phase & 1));
}

LEHMER_DEVICE void fetch_table(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox) {
  LEHMER_COPY_ENGINE(
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(address(shared)),
      "l"(global), "r"(bytes), "r"(address(mailbox)));
}

LEHMER_DEVICE void fetch(void* shared, const void* global, std::uint32_t bytes, Mailbox* mailbox) {
  LEHMER_COPY_ENGINE(
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(
          address(shared)),
      "l"(global), "r"(bytes), "r"(address(mailbox)), "l"(eviction_policy(false)));
}

LEHMER_DEVICE void announce(const BoxMap* map) { LEHMER_COPY_ENGINE("prefetch.tensormap [%0];" ::"l"(map)); }

LEHMER_DEVICE void fetch_box(void* shared, const BoxMap* map, int x, int y, int z, Mailbox* mailbox) {
  LEHMER_COPY_ENGINE(
      "cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(
          address(shared)),
      "l"(map), "r"(x), "r"(y), "r"(z), "r"(address(mailbox)));
}

// A commit joins the copy engine's queue. Left until the wait, it would also wait for all that came in between.
LEHMER_DEVICE void commit() { LEHMER_COPY_ENGINE("cp.async.bulk.commit_group;" ::); }

LEHMER_DEVICE void send(void* global, const void* shared, std::uint32_t bytes, bool stays) {
  LEHMER_COPY_ENGINE("cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, %3;" ::"l"(global),
                     "r"(address(shared)), "r"(bytes), "l"(eviction_policy(stays)));
  commit();
}

LEHMER_DEVICE void send_box(const BoxMap* map, int x, int y, int z, const void* shared) {
  LEHMER_COPY_ENGINE("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(map),
                     "r"(x), "r"(y), "r"(z), "r"(address(shared)));
  commit();
}

LEHMER_DEVICE void await_sent() { LEHMER_COPY_ENGINE("cp.async.bulk.wait_group.read 0;" ::); }

}  // namespace lehmer::gpu::simt
