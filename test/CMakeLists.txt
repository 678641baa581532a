find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC tailrace_lib Catch2::Catch2 rapidcheck)
target_compile_definitions(test_main PUBLIC TAILRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time in the product, and compile several times faster unoptimised.
target_compile_options(test_main PUBLIC -O0)

# One program for each folder of unit/.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(unit_${name} ${sources})
  target_link_libraries(unit_${name} PRIVATE test_main)
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1)
endforeach()
