// GMP cannot recover from a failed allocation, nor be unwound by an exception, and by default it calls abort(). These
// memory functions call a handler first, which can end the process with a proper error.
#pragma once

namespace lehmer {

/// Only the first call has an effect, so code that wraps GMP's memory functions calls this before it does so.
void install_gmp_allocator();

/// `handler` runs on the thread whose allocation has failed. It must not allocate. If it returns, the process aborts.
/// Call this before any thread uses GMP.
void set_gmp_out_of_memory_handler(void (*handler)());

}  // namespace lehmer
