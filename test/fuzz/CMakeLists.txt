# A libFuzzer program for each file here. libFuzzer is part of clang; `./dev fuzz` sets up the build.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  # Most targets need only protocol/, and are spared the build of lib/.
  file(STRINGS ${source} includes_lib REGEX "^#include \"lib/")
  target_link_libraries(fuzz_${name} PRIVATE $<IF:$<BOOL:${includes_lib}>,tailrace_lib,tailrace_protocol>)
endforeach()
