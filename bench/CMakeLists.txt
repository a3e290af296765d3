file(GLOB sources CONFIGURE_DEPENDS load/*.cpp)
add_executable(berth_load ${sources})
target_link_libraries(berth_load PRIVATE
  berth_content berth::client Boost::url OpenSSL::SSL nlohmann_json::nlohmann_json)
