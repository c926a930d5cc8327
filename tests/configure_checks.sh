#!/usr/bin/env bash
# Checks how `make configure` selects its tools and GPU architectures, with mock tools. One PASS or FAIL line a check.
#
#   tests/configure_checks.sh
#
# It needs the CUDA Toolkit and PyPI, but no GPU, and builds nothing of the project.
#
# Exit status: 0 all passed, 1 not.
set -uo pipefail

# shellcheck source=tests/gpu_helpers.sh
source "$(dirname "$0")/gpu_helpers.sh"

# The nvcc on the PATH may be a script that selects a host compiler, which would hide a failure to select one.
find_unwrapped_nvcc() {
  local directory candidate
  directory=$(PATH=$PATH:/usr/local/cuda/bin "${CUDACXX:-nvcc}" --dryrun -x cu -E /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')
  for candidate in "$directory"/nvcc*; do
    [[ -x $candidate && $(head -c 4 "$candidate") == $'\x7fELF' ]] && echo "$candidate" && return
  done
}

# mock_program NAME COMMANDS
mock_program() {
  mkdir -p mocks
  printf '#!/bin/sh\n%s\n' "$2" >"mocks/$1"
  chmod +x "mocks/$1"
}

# run_configure [MAKE_ARGUMENT...]
run_configure() { PATH=$PWD/mocks:$PATH make -C "$here/.." configure BUILD="$PWD/build" "$@" >log 2>&1; }

# CMake wraps its messages.
expect_message() { tr -s '\n ' ' ' <log | grep -qF -- "$1" || fail "the output lacks '$1'"; }

# expect_architectures NVIDIA_SMI_COMMANDS EXPECTED
expect_architectures() {
  mock_program nvidia-smi "$1"
  run_configure || fail "make failed"
  grep -q "architectures $2\$" log || fail "the architectures are not $2: $(grep 'GPU engines' log)"
}

configure_with_cuda() {
  local no_driver='echo "NVIDIA-SMI has failed (driver 7.5)"; exit 9' cufft_directory
  expect_architectures "$no_driver" '75-real;80-real;90-real;100-real;120'
  expect_message 'compiled for every supported one'
  ! grep -q 'CMake.*Warning' log || fail "CMake gave a warning"
  ! grep -q 'LINK_PATH.*/gcc/' build/build.ninja || fail "the host compiler's libstdc++ would be linked"
  cufft_directory=$(sed -n 's/.*LEHMER_CUDA_LIBRARY_DIR=\\"\([^\\]*\).*/\1/p' build/build.ninja | head -n 1)
  compgen -G "$cufft_directory/libcufft.so.*" >/dev/null || fail "cuFFT is not in '$cufft_directory'"

  expect_architectures 'printf "12.0\n8.6\n8.6\n6.1\n"' '86-real;120'
  expect_architectures "$no_driver" '86-real;120'
  expect_message 'Keeping the architectures'
}

reject_missing_host_compiler() {
  mock_program nvcc "[ \"\$1\" = --version ] && exec '$CUDACXX' --version; echo 'error: unsupported GNU version' >&2; exit 1"
  ! run_configure CUDACXX="$PWD/mocks/nvcc" || fail "make succeeded"
  expect_message 'error: unsupported GNU version'
  expect_message CUDAHOSTCXX
}

replace_old_compiler() {
  # shellcheck disable=SC2016
  mock_program old-g++ 'case $1 in -dumpfullversion) echo 12.2.0 ;; *) exec c++ -w -U__GNUC__ -D__GNUC__=12 "$@" ;; esac'
  ! run_configure CXX=old-g++ || fail "make succeeded"
  expect_message 'needs g++ 13.3 or later'
  run_configure CMAKE_FLAGS=-DLEHMER_CUDA=OFF || fail "the old compiler remained in the cache"
}

replace_old_cmake() {
  mock_program cmake 'echo cmake version 3.25.1'
  run_configure CMAKE_FLAGS=-DLEHMER_CUDA=OFF || fail "make failed"
  grep -q "^CMAKE_COMMAND:INTERNAL=$PWD/build/toolchain/" build/CMakeCache.txt || fail "another CMake ran"
}

CUDACXX=$(find_unwrapped_nvcc) || refuse "no nvcc was found"
export CUDACXX
unset NVCC_CCBIN CUDAHOSTCXX CUDAARCHS

check configure_with_cuda
check reject_missing_host_compiler
check replace_old_compiler
check replace_old_cmake
summarize
