# lehmer_gpu is the engines on a card. Their host code and their kernels need no Toolkit, so the tests build the same
# sources against an emulated card.

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS *.cpp)
set(toolkit_sources ${CMAKE_CURRENT_SOURCE_DIR}/common/runtime.cpp ${CMAKE_CURRENT_SOURCE_DIR}/cufft/fft.cpp)
file(GLOB_RECURSE absent_sources CONFIGURE_DEPENDS absent.cpp)
list(REMOVE_ITEM host_sources ${toolkit_sources} ${absent_sources})
add_library(lehmer_gpu_host OBJECT ${host_sources})
target_include_directories(lehmer_gpu_host PUBLIC .)
target_precompile_headers(lehmer_gpu_host PRIVATE ${precompiled_header})
target_link_libraries(lehmer_gpu_host PUBLIC lehmer_engine PRIVATE lehmer_warnings)

# Sets `variable` to generated translation units with the given extension: one for each kernel source, and a few for the
# passes. Parsing the headers takes nvcc longer than compiling a pass, so each of those units has several.
function(lehmer_kernel_units variable extension)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/units)
  set(units "")

  file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.cu)
  foreach(source IN LISTS kernel_sources)
    string(MAKE_C_IDENTIFIER ${source} name)
    file(CONFIGURE OUTPUT ${directory}/${name}.${extension} CONTENT "#include \"${source}\"\n" @ONLY)
    list(APPEND units ${directory}/${name}.${extension})
  endforeach()

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/fused/passes.hpp)
  file(STRINGS ${root}/fused/passes.hpp passes REGEX "^ *{Role::")
  list(LENGTH passes pass_count)
  math(EXPR last_pass "${pass_count} - 1")
  set(unit_count 12)
  math(EXPR last_unit "${unit_count} - 1")
  foreach(unit RANGE ${last_unit})
    set(text "#include \"fused/pass_unit.hpp\"\n")
    foreach(pass RANGE ${unit} ${last_pass} ${unit_count})
      string(APPEND text "template lehmer::gpu::fused::PassKernels lehmer::gpu::fused::compiled_pass<${pass}>();\n")
    endforeach()
    file(CONFIGURE OUTPUT ${directory}/passes_${unit}.${extension} CONTENT "${text}" @ONLY)
    list(APPEND units ${directory}/passes_${unit}.${extension})
  endforeach()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()

if(why_no_cuda)
  add_library(lehmer_gpu STATIC ${absent_sources})
  target_include_directories(lehmer_gpu PUBLIC .)
  target_link_libraries(lehmer_gpu PUBLIC lehmer_engine PRIVATE lehmer_warnings)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
lehmer_kernel_units(units cu)
add_library(lehmer_gpu STATIC ${toolkit_sources} ${units})
target_include_directories(lehmer_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(lehmer_gpu PRIVATE LEHMER_CUDA_LIBRARY_DIR="$<TARGET_FILE_DIR:CUDA::cufft>")
# The kernels fuse a multiply and an add only where they say so, which makes the card round as the host does.
target_compile_options(lehmer_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --fmad=false>)
target_link_libraries(lehmer_gpu PUBLIC lehmer_gpu_host PRIVATE lehmer_warnings ${CMAKE_DL_LIBS})
