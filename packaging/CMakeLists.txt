include(GNUInstallDirs)

add_custom_command(
  OUTPUT berth.toml
  COMMAND berth config sample > berth.toml
  DEPENDS berth)
add_custom_target(sample_configuration ALL DEPENDS berth.toml)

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
