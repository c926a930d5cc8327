# One program for each source here but main.cpp: bench/plans.cpp becomes <build>/bench/plans.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(bench_main OBJECT main.cpp)
target_link_libraries(bench_main PRIVATE lehmer_warnings)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bench_main lehmer_core lehmer_warnings)
endforeach()
