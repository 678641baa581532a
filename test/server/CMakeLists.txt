file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(server_tests ${sources})
target_link_libraries(server_tests PRIVATE harness catch_main)
target_precompile_headers(server_tests PRIVATE ${PROJECT_SOURCE_DIR}/test/catch.hpp <filesystem> <fmt/core.h> <map> <thread>)

# ctest asks the program for its tests each time it runs, so a new scenario needs no build.
if(Catch2_VERSION VERSION_LESS 3)
  set(list_tests --list-test-names-only)
else()
  set(list_tests --list-tests --verbosity quiet)
endif()
file(GENERATE OUTPUT register.cmake CONTENT "
set(program [[$<TARGET_FILE:server_tests>]])
set(list_tests ${list_tests})
set(servers [[${PROJECT_SOURCE_DIR}/scripts/servers.sh]])
include([[${CMAKE_CURRENT_SOURCE_DIR}/discover.cmake]])
")
set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/register.cmake)
