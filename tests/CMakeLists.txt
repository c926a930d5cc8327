# One executable for each directory here: tests/math becomes <build>/tests/math_tests, and the CTest test "math".

find_package(Catch2 REQUIRED)

# Most tests spend their time in the libraries, and Catch2's macros are slow to optimise.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(lehmer_test_support STATIC ${support_sources})
target_include_directories(lehmer_test_support PUBLIC .)
target_link_libraries(lehmer_test_support PUBLIC Catch2::Catch2 lehmer_engine lehmer_warnings)

# Only for its precompiled header, which all tests share.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(lehmer_test_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(lehmer_test_header PRIVATE lehmer_test_support)
target_precompile_headers(lehmer_test_header PRIVATE ${precompiled_header} support/catch.hpp)

file(GLOB directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
list(TRANSFORM directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES directories)
list(REMOVE_ITEM directories support emulator)
add_subdirectory(emulator)

foreach(directory IN LISTS directories)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_library(${directory}_cases OBJECT ${sources})
  target_include_directories(${directory}_cases PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
  target_link_libraries(${directory}_cases PUBLIC lehmer_test_support)
  target_precompile_headers(${directory}_cases REUSE_FROM lehmer_test_header)
  add_executable(${directory}_tests)
  target_link_libraries(${directory}_tests PRIVATE ${directory}_cases)
  if(directory STREQUAL kernels)
    target_link_libraries(kernels_tests PRIVATE lehmer_emulated_gpu lehmer_core) # The emulator comes first.
  elseif(directory STREQUAL engine)
    target_link_libraries(engine_tests PRIVATE lehmer_gpu)
  else()
    target_link_libraries(${directory}_cases PUBLIC lehmer_core)
    target_compile_definitions(${directory}_cases PRIVATE LEHMER_PROGRAM="$<TARGET_FILE:lehmer>")
    add_dependencies(${directory}_tests lehmer)
  endif()
  add_test(NAME ${directory} COMMAND ${directory}_tests)
endforeach()

set_tests_properties(cli kernels PROPERTIES COST 100) # CTest starts the longest tests first.

# The engine suite's GPU cases are hidden from the run above. They end with status 77 where there is no GPU.
foreach(engine cufft fused)
  add_test(NAME engine-${engine} COMMAND engine_tests "[${engine}]")
  set_tests_properties(engine-${engine} PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
endforeach()

add_test(NAME faults-gpu COMMAND app_tests "[gpu]")
set_tests_properties(faults-gpu PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)

# The same suite on the emulated GPU, at the lengths that it can do in good time.
add_executable(emulated_engine_tests)
target_link_libraries(emulated_engine_tests PRIVATE engine_cases lehmer_emulated_gpu)
add_test(NAME engine-emulated COMMAND emulated_engine_tests "[gpu]~[long]")
set_tests_properties(engine-emulated PROPERTIES ENVIRONMENT LEHMER_TEST_LONGEST=8192 COST 100)

# Real checkpoints of CUDALucas, which are not ours to ship. Skipped unless LEHMER_SAMPLES names their directory.
add_test(NAME samples COMMAND work_tests "[samples]")
set_tests_properties(samples PROPERTIES SKIP_RETURN_CODE 77)
