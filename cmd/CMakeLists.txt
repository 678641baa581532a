file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tailrace ${sources})
target_link_libraries(tailrace PRIVATE tailrace_lib CLI11::CLI11)
compile_by_folder(tailrace)

foreach(kind man bash zsh fish)
  add_custom_command(TARGET tailrace POST_BUILD COMMAND tailrace --generate ${kind} > tailrace.${kind})
endforeach()
