berth_folder(http
  PUBLIC berth_access berth_actors Boost::url OpenSSL::SSL nlohmann_json::nlohmann_json spdlog::spdlog)

# Other folders see every header but those in http1/, so they cannot depend on HTTP/1.1.
set(public_tree ${PROJECT_BINARY_DIR}/include/http_public)
file(MAKE_DIRECTORY ${public_tree}/io/http)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.hpp)
foreach(name IN LISTS headers ITEMS fields)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${public_tree}/io/http/${name} SYMBOLIC)
endforeach()
set_target_properties(berth_http PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${public_tree})

# The tests of this folder may include http1/ too.
add_library(berth_http_internals INTERFACE)
target_include_directories(berth_http_internals INTERFACE ${PROJECT_BINARY_DIR}/include/http)
target_link_libraries(berth_http_internals INTERFACE berth_http)
