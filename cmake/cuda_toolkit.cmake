# Finds nvcc, a host compiler that it accepts, and the GPU architectures to compile for.

set(min_cuda_version 13.0)
set(min_cuda_architecture 75)

# Sets CMAKE_CUDA_COMPILER, and `reason_variable` to the reason that there is none, or to an empty string.
function(lehmer_find_nvcc reason_variable)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin /opt/cuda/bin
               VALIDATOR lehmer_validate_nvcc)
  get_property(old_nvcc GLOBAL PROPERTY lehmer_old_nvcc)
  if(CMAKE_CUDA_COMPILER)
    set(${reason_variable} "")
  elseif(old_nvcc)
    set(${reason_variable} "${old_nvcc} is older than CUDA ${min_cuda_version}")
  else()
    set(${reason_variable} "no nvcc was found on the PATH or in /usr/local/cuda")
  endif()
  return(PROPAGATE ${reason_variable})
endfunction()

# Rejects an old nvcc, such as the distribution's, which may precede a new one on the PATH.
function(lehmer_validate_nvcc is_valid nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "release ([0-9.]+)")
    set(${is_valid} FALSE PARENT_SCOPE)
  elseif(CMAKE_MATCH_1 VERSION_LESS min_cuda_version)
    set_property(GLOBAL PROPERTY lehmer_old_nvcc "${nvcc} (${CMAKE_MATCH_1})")
    set(${is_valid} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets CMAKE_CUDA_HOST_COMPILER, unless the user has. nvcc rejects a GCC that is newer than itself, so the .cu files may
# need an older compiler than the rest.
function(lehmer_find_host_compiler)
  if(CMAKE_CUDA_HOST_COMPILER OR DEFINED ENV{CUDAHOSTCXX})
    return()
  endif()
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES $ENV{NVCC_CCBIN} ${CMAKE_CXX_COMPILER} g++ g++-15 g++-14 g++-13 g++-12
               VALIDATOR lehmer_validate_host_compiler)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    get_property(errors GLOBAL PROPERTY lehmer_host_compiler_errors)
    message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} accepts none of the installed host compilers:\n${errors}"
                        "Install a g++ that it accepts, such as g++-14, or name one in CUDAHOSTCXX. "
                        "For a build without the GPU engines, set -DLEHMER_CUDA=OFF.")
  endif()
endfunction()

# Preprocessing an empty file runs the version check in the Toolkit's headers.
function(lehmer_validate_host_compiler is_valid compiler)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${compiler} -std=c++20 -x cu -E /dev/null
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  if(NOT status EQUAL 0)
    string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" first_error "${errors}")
    set_property(GLOBAL APPEND_STRING PROPERTY lehmer_host_compiler_errors "  ${compiler}: ${first_error}\n")
    set(${is_valid} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `output_variable` to the compute capabilities that nvidia-smi reports, such as 90, without those that are not in
# the list `supported`.
function(lehmer_detect_architectures output_variable supported)
  # WSL keeps nvidia-smi in a directory that sudo removes from the PATH.
  find_program(nvidia_smi nvidia-smi PATHS /usr/lib/wsl/lib NO_CACHE)
  execute_process(COMMAND ${nvidia_smi} --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE listing
                  ERROR_QUIET)
  string(REPLACE "." "" listing "${listing}")
  string(REPLACE "\n" ";" reported "${listing}")
  set(${output_variable} "")
  foreach(architecture IN LISTS supported)
    if(architecture IN_LIST reported)
      list(APPEND ${output_variable} ${architecture})
    endif()
  endforeach()
  return(PROPAGATE ${output_variable})
endfunction()

# Sets CMAKE_CUDA_ARCHITECTURES, unless the user has. It is not cached, so that each configuration detects a new GPU.
function(lehmer_select_architectures)
  if(CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
    return()
  endif()
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")
  list(SORT known COMPARE NATURAL)
  list(FIND known ${min_cuda_architecture} first_index)
  list(SUBLIST known ${first_index} -1 supported)
  lehmer_detect_architectures(detected "${supported}")

  if(LEHMER_RELEASE)
    set(selected ${supported})
  elseif(detected)
    set(selected ${detected})
    set(LEHMER_DETECTED_ARCHITECTURES "${detected}" CACHE INTERNAL "The GPUs that were last detected")
  elseif(LEHMER_DETECTED_ARCHITECTURES)
    set(selected ${LEHMER_DETECTED_ARCHITECTURES})
    message(NOTICE "nvidia-smi reports no supported GPU. Keeping the architectures that it reported last: ${selected}.")
  else()
    # Machine code also runs on the later minor versions of its architecture. 11.0 exists only on Arm.
    set(selected ${supported})
    list(FILTER selected INCLUDE REGEX "^${min_cuda_architecture}$|0$")
    list(REMOVE_ITEM selected 110)
    message(NOTICE "nvidia-smi reports no supported GPU, so the kernels are compiled for every supported one, which "
                   "takes longer. To choose one, run: make CMAKE_FLAGS=-DCMAKE_CUDA_ARCHITECTURES=90")
  endif()
  # The newest also gets PTX, for later GPUs.
  list(POP_BACK selected newest)
  list(TRANSFORM selected APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${selected} ${newest} PARENT_SCOPE)
endfunction()
