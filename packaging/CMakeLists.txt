include(GNUInstallDirs)

add_custom_command(
  OUTPUT berth.toml
  COMMAND berth config sample > berth.toml
  DEPENDS berth)
add_custom_target(sample_configuration ALL DEPENDS berth.toml)

# The system's C++ runtime may be older than the compiler's, so the program brings its own.
set(runtime_directory lib/berth)
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION ${runtime_directory} RENAME ${library} COMPONENT server)
endforeach()
set_target_properties(berth PROPERTIES INSTALL_RPATH $ORIGIN/../${runtime_directory})

install(TARGETS berth COMPONENT server)
install(FILES berth.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT server)
install(FILES berth.service DESTINATION lib/systemd/system COMPONENT server)
install(
  FILES ${CMAKE_CURRENT_BINARY_DIR}/berth.toml
        ${PROJECT_SOURCE_DIR}/README.md
        ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  TYPE DOC COMPONENT server)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC COMPONENT server)
install(FILES alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging COMPONENT server)
