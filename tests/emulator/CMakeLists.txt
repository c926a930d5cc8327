# The GPU engines, kernels and all, compiled for a GPU that the host emulates.

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
lehmer_kernel_units(units cpp)
add_library(lehmer_emulated_gpu STATIC machine.cpp fft.cpp runtime.cpp ${units})
target_include_directories(lehmer_emulated_gpu PUBLIC ..)
# The kernels reinterpret shared memory, and fuse a multiply and an add only where they say so.
target_compile_options(lehmer_emulated_gpu PRIVATE -O1 -ffp-contract=off -fno-strict-aliasing)
target_link_libraries(lehmer_emulated_gpu PUBLIC lehmer_gpu_host PRIVATE Boost::context PkgConfig::FFTW lehmer_warnings)
