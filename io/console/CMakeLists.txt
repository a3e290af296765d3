berth_folder(console PUBLIC berth_http berth_gateway PkgConfig::prometheus)

# The console's files and the OpenAPI document become string literals. That happens when the build
# is configured, so that the linter finds the source in a tree that was never built.
file(GLOB embedded CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
list(APPEND embedded ${PROJECT_SOURCE_DIR}/io/http/api/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})
foreach(path IN LISTS embedded)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND cases "  if (name == \"${name}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(CONFIGURE OUTPUT embedded_files.cpp @ONLY CONTENT [[
#include "io/console/embedded_files.hpp"

std::string_view berth::console::embedded_file(std::string_view name) {
@cases@  return {};
}
]])
target_sources(berth_console PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
