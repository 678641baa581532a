file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tailrace_lib STATIC ${sources})
target_compile_definitions(tailrace_lib PUBLIC TAILRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tailrace_lib
  PUBLIC tailrace_protocol Boost::json Threads::Threads
  PRIVATE ${CCTZ_LIBRARY} CURL::libcurl OpenSSL::SSL PkgConfig::deflate PkgConfig::re2 PkgConfig::sodium
          PkgConfig::zstd PostgreSQL::PostgreSQL prometheus-cpp::core simdjson::simdjson spdlog::spdlog
          tomlplusplus::tomlplusplus ZLIB::ZLIB ${odbc_LINK_LIBRARIES})
compile_by_folder(tailrace_lib)

# Asio is slow to compile, so the files that include it form one unit. Only app/web, which adds Beast, has its own.
set(asio_sources
  app/control/socket.cpp base/async.cpp base/event_loop.cpp base/listener.cpp base/signals.cpp
  source/mysql/async_connection.cpp source/mysql/connection.cpp source/mysql/read_ahead.cpp source/mysql/tls.cpp
  source/mysql/transport.cpp)
list(TRANSFORM asio_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_source_files_properties(${asio_sources} PROPERTIES UNITY_GROUP asio)
set_target_properties(tailrace_lib PROPERTIES ASIO_SOURCES "${asio_sources}")

target_precompile_headers(tailrace_lib PRIVATE <algorithm> <boost/json.hpp> <condition_variable> <deque> <filesystem>
  <fmt/format.h> <functional> <future> <list> <map> <random> <set> <thread> <unordered_map> <unordered_set> <variant>)

# The files of the status page are joined, and go into the program as one string.
function(read_page_files result)
  foreach(name IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS app/status/page/${name})
    file(READ app/status/page/${name} text)
    string(APPEND joined "${text}")
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()
read_page_files(page page.html)
read_page_files(style page.css)
read_page_files(script dom.js format.js plot.js meaning.js sections.js page.js)
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{script}}" "${script}" page "${page}")
file(CONFIGURE OUTPUT status_page.hpp @ONLY CONTENT [[inline constexpr char kStatusPage[] = R"page(@page@)page";
]])
target_include_directories(tailrace_lib SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
