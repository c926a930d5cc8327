# The program, its libraries and its tests. Sources are found by directory, so a new file needs no edit here.
cmake_minimum_required(VERSION 4.4)
project(lehmer VERSION 0.2.0 DESCRIPTION "Tests Mersenne numbers on NVIDIA GPUs" LANGUAGES CXX)

set(LEHMER_CUDA AUTO CACHE STRING "Build the GPU engines: ON, OFF, or AUTO for wherever a CUDA Toolkit is found")
set_property(CACHE LEHMER_CUDA PROPERTY STRINGS AUTO ON OFF)
option(LEHMER_RELEASE "Compile the kernels for every architecture that the Toolkit supports, not only for the GPUs present" OFF)
option(LEHMER_TESTS "Build the tests" ON)
option(LEHMER_UNITY "Compile each directory of src as one translation unit, which shortens a clean build" OFF)
option(LEHMER_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# ---- The compiler

set(min_gcc_version 13.3)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_gcc_version)
  message(FATAL_ERROR "lehmer needs g++ ${min_gcc_version} or later, and ${CMAKE_CXX_COMPILER} is version "
                      "${CMAKE_CXX_COMPILER_VERSION}.\n"
                      "If you have a newer one, run: make CXX=/path/to/g++\n"
                      "Debian 12 has none. There, put micromamba, mamba or conda on the PATH and run make again, which "
                      "then installs GCC from conda-forge into the build directory.")
endif()

# A compiler from outside the distribution has its own libstdc++, which no package provides and the loader may not find.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so OUTPUT_VARIABLE libstdcxx_path
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH "${libstdcxx_path}" libstdcxx_path)
if(NOT libstdcxx_path MATCHES "^(/usr)?/lib")
  add_link_options(-static-libstdc++)
  # Its arithmetic helpers must come from libgcc.a, since the system's libgcc_s may lack them. -static-libgcc would also
  # add a second unwinder beside that of the distribution's C++ libraries.
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -l:libstdc++.a -lgcc")
endif()

# ---- Libraries from the distribution

find_package(PkgConfig REQUIRED)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmpxx gmp)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(PRIMESIEVE REQUIRED IMPORTED_TARGET primesieve)
find_library(ECM_LIBRARY ecm REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# ---- Warnings

set(warnings -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wcast-qual -Wformat=2)
if(LEHMER_WERROR)
  list(APPEND warnings -Werror)
endif()
list(JOIN warnings "," nvcc_host_warnings)
add_library(lehmer_warnings INTERFACE)
# The host code that nvcc generates cannot pass the pedantic, conversion and cast warnings.
target_compile_options(lehmer_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-Woverloaded-virtual;-Wpedantic;-Wfloat-conversion;-Wold-style-cast>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${nvcc_host_warnings}>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${LEHMER_WERROR}>>:--Werror=all-warnings>")

# ---- The CUDA Toolkit

include(cmake/cuda_toolkit.cmake)
if(LEHMER_CUDA)
  lehmer_find_nvcc(why_no_cuda)
  if(why_no_cuda AND NOT LEHMER_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "LEHMER_CUDA is ${LEHMER_CUDA}, but ${why_no_cuda}.")
  endif()
else()
  set(why_no_cuda "LEHMER_CUDA is ${LEHMER_CUDA}")
endif()

# ---- Targets

set(precompiled_header ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)

file(GLOB engine_sources CONFIGURE_DEPENDS src/engine/*.cpp)
add_library(lehmer_engine STATIC ${engine_sources})
target_include_directories(lehmer_engine PUBLIC src)
target_link_libraries(lehmer_engine PUBLIC PkgConfig::GMP PkgConfig::PRIMESIEVE fmt::fmt Threads::Threads
                                    PRIVATE lehmer_warnings)

if(why_no_cuda)
  message(NOTICE "Building for the CPU only: ${why_no_cuda}.\n"
                 "For the GPU engines, install the CUDA Toolkit ${min_cuda_version} or later from "
                 "https://developer.nvidia.com/cuda-downloads and run make again.")
else()
  lehmer_find_host_compiler()
  lehmer_select_architectures()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static) # The program must start where there is no driver.
  enable_language(CUDA)
  # Only the Toolkit's directories. Those of the host compiler would put its older libstdc++ first.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  message(STATUS "GPU engines: CUDA ${CMAKE_CUDA_COMPILER_VERSION}, host compiler ${CMAKE_CUDA_HOST_COMPILER}, "
                 "architectures ${CMAKE_CUDA_ARCHITECTURES}")
endif()
add_subdirectory(cuda)

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.cpp)
list(REMOVE_ITEM core_sources ${engine_sources} ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
add_library(lehmer_core STATIC ${core_sources})
if(LEHMER_UNITY)
  set_target_properties(lehmer_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(lehmer_core PRIVATE -Wno-subobject-linkage) # It takes an included source for a header.
  foreach(source IN LISTS core_sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
else()
  target_precompile_headers(lehmer_core PRIVATE ${precompiled_header})
endif()
target_compile_definitions(lehmer_core PUBLIC LEHMER_VERSION="${PROJECT_VERSION}")
target_link_libraries(lehmer_core
  PUBLIC lehmer_gpu CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::INIH PkgConfig::CRYPTO
         ${ECM_LIBRARY}
  PRIVATE lehmer_warnings)

add_executable(lehmer src/cli/main.cpp)
target_link_libraries(lehmer PRIVATE lehmer_core lehmer_warnings)
add_subdirectory(src/package)

if(NOT why_no_cuda)
  add_subdirectory(bench)
endif()

if(LEHMER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
