# The library that other projects link. It knows nothing of the server's folders.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(berth_client STATIC
  channel.cpp connection.cpp dial.cpp protocol.cpp session.cpp upload.cpp)
add_library(berth::client ALIAS berth_client)
set_target_properties(berth_client PROPERTIES EXPORT_NAME client)
target_compile_features(berth_client PUBLIC cxx_std_23)
target_include_directories(berth_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(berth_client
  PUBLIC caf::openssl caf::io caf::core Threads::Threads
  PRIVATE OpenSSL::SSL)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS berth_client EXPORT berth-targets ARCHIVE COMPONENT client)
install(DIRECTORY include/berth TYPE INCLUDE COMPONENT client)
install(EXPORT berth-targets NAMESPACE berth:: DESTINATION ${package} COMPONENT client)
install(FILES
  berth-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/berth-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/caf.cmake
  DESTINATION ${package} COMPONENT client)
