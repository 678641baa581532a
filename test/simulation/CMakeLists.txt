# The engine's ports, in memory. They work on real threads too, so the engine's unit tests use them.
file(GLOB sources CONFIGURE_DEPENDS model/*.cpp)
add_library(simulation_model STATIC ${sources})
target_link_libraries(simulation_model PUBLIC tailrace_lib)
set_target_properties(simulation_model PROPERTIES UNITY_BUILD ON)

# The simulation has only one thread, so there is no race to find in it.
if(TAILRACE_SANITIZE MATCHES thread)
  return()
endif()

# It does without Catch2, whose unoptimised copies of inline functions would slow every seed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE simulation_model)
# runtime.cpp takes these calls.
foreach(function mutex_lock mutex_trylock mutex_unlock cond_clockwait)
  target_link_options(simulation PRIVATE LINKER:--wrap=pthread_${function})
endforeach()
# The definitions in timers.cpp come first, and so win over the product's.
target_link_options(simulation PRIVATE LINKER:--allow-multiple-definition)
set_target_properties(simulation PROPERTIES UNITY_BUILD ON)
add_test(NAME simulation COMMAND simulation)
set_tests_properties(simulation PROPERTIES LABELS unit)
