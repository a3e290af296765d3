berth_folder(cli
  PUBLIC berth_server
  PRIVATE berth_access CLI11::CLI11)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
# Commands register themselves, so nothing refers to their files.
target_link_libraries(berth PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,berth_cli>)
