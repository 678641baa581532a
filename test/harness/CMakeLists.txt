# The harness drives the program from outside, and so links none of its code.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(harness STATIC ${sources})
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(harness
  PUBLIC TAILRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PRIVATE TAILRACE_BINARY="$<TARGET_FILE:tailrace>")
target_compile_options(harness PUBLIC -O0)
target_link_libraries(harness
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE Boost::boost CURL::libcurl OpenSSL::SSL simdjson::simdjson)
# It looks at every action of every bulk request.
set_source_files_properties(recorder.cpp PROPERTIES COMPILE_OPTIONS -O2)
