berth_folder(web PUBLIC berth_admin)

# The console's files and the OpenAPI document become string literals. That happens when the build
# is configured, so that the linter finds the source in a tree that was never built.
file(GLOB embedded CONFIGURE_DEPENDS console/*.html console/*.css console/*.js console/*.svg)
list(APPEND embedded ${PROJECT_SOURCE_DIR}/io/admin/api/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})
foreach(path IN LISTS embedded)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND cases "  if (name == \"${name}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(CONFIGURE OUTPUT embedded_files.cpp @ONLY CONTENT [[
#include "io/web/pages.hpp"

std::string_view berth::web::embedded_file(std::string_view name) {
@cases@  return {};
}
]])
target_sources(berth_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
