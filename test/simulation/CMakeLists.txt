# It does without Catch2, whose unoptimised copies of inline functions would slow every seed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE tailrace_lib)
set_target_properties(simulation PROPERTIES UNITY_BUILD ON)
add_test(NAME simulation COMMAND simulation)
set_tests_properties(simulation PROPERTIES LABELS unit)
