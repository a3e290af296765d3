cmake_minimum_required(VERSION 4.4)
project(actor_upload LANGUAGES CXX)

find_package(berth REQUIRED)
add_executable(actor_upload main.cpp)
target_link_libraries(actor_upload PRIVATE berth::client)
