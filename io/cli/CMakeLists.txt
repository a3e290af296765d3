berth_folder(cli
  PUBLIC berth_config berth_http berth_outbound berth_console berth_remote CURL::libcurl)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth_cli)
