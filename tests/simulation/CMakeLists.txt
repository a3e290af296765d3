berth_folder(simulation PUBLIC berth_support spdlog::spdlog)

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE berth_simulation)
