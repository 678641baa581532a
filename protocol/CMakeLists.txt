file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tailrace_protocol STATIC ${sources})
target_include_directories(tailrace_protocol PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tailrace_protocol
  PUBLIC fmt::fmt
  PRIVATE OpenSSL::Crypto PkgConfig::deflate PkgConfig::sodium PkgConfig::zstd simdjson::simdjson ZLIB::ZLIB)
compile_by_folder(tailrace_protocol)
