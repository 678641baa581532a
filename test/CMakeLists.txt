find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_library(catch_main STATIC main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_include_directories(catch_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(catch_main PUBLIC TAILRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time in the product, and compile several times faster unoptimised.
target_compile_options(catch_main PUBLIC -O0)

add_library(test_main INTERFACE)
target_link_libraries(test_main INTERFACE catch_main tailrace_lib rapidcheck simdjson::simdjson)

# protocol/ reads bytes that others wrote, so every unit test runs a second time against a sanitized copy of it.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
get_target_property(sources tailrace_protocol SOURCES)
get_target_property(libraries tailrace_protocol LINK_LIBRARIES)
add_library(protocol_sanitized OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(protocol_sanitized PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(protocol_sanitized PUBLIC ${libraries})
target_compile_options(protocol_sanitized PRIVATE -O0 -g1 ${sanitizers})
target_link_options(protocol_sanitized INTERFACE ${sanitizers})

# g++ 12 miscompiles some coroutines without a warning, so the same programs get a sanitized copy of ours.
get_target_property(sources tailrace_lib ASIO_SOURCES)
add_library(asio_sanitized OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(asio_sanitized PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(asio_sanitized PRIVATE tailrace_lib OpenSSL::SSL)
target_compile_options(asio_sanitized PRIVATE -O0 -g1 -fsanitize=address)

function(add_unit_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# One program for each folder of unit/.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_library(objects_${name} OBJECT ${sources})
  target_link_libraries(objects_${name} PRIVATE test_main)
  add_unit_program(unit_${name} $<TARGET_OBJECTS:objects_${name}>)
  if(NOT TAILRACE_SANITIZE)
    # The sanitized objects come first, so that the linker takes their copies of inline functions.
    add_unit_program(sanitized_${name} $<TARGET_OBJECTS:protocol_sanitized> $<TARGET_OBJECTS:asio_sanitized>
                     $<TARGET_OBJECTS:objects_${name}>)
    target_link_libraries(sanitized_${name} PRIVATE protocol_sanitized)
  endif()
endforeach()
foreach(program unit_engine sanitized_engine)
  if(TARGET ${program})
    target_link_libraries(${program} PRIVATE harness simulation_model)
  endif()
endforeach()

add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(harness)
add_subdirectory(hunt)
add_subdirectory(server)
add_subdirectory(simulation)
