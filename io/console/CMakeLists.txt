berth_folder(console PUBLIC berth_http PkgConfig::prometheus)

# The console's files and the OpenAPI document become string literals.
file(GLOB embedded CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
list(APPEND embedded ${PROJECT_SOURCE_DIR}/io/http/api/openapi.json)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(OUTPUT ${generated}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${generated}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${embedded} embed.cmake
  VERBATIM)
target_sources(berth_console PRIVATE ${generated})
