file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tailrace ${sources})
target_link_libraries(tailrace PRIVATE tailrace_lib CLI11::CLI11)
compile_by_folder(tailrace)
