berth_folder(simulation PUBLIC berth_support spdlog::spdlog)

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE berth_simulation)
add_dependencies(tests simulate)

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME simulation COMMAND simulate --seeds 4000 --probes)
else()
  add_test(NAME simulation COMMAND simulate --seeds 300)
endif()
