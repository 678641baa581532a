file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(hunt ${sources})
target_link_libraries(hunt PRIVATE harness OpenSSL::Crypto)
set_target_properties(hunt PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
