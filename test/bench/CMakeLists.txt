file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench ${sources})
target_link_libraries(bench PRIVATE harness)
