cmake_minimum_required(VERSION 4.4)
project(berth VERSION 0.1.0 DESCRIPTION "A resumable upload server" LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "berth needs GCC 16 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

option(BERTH_TESTS "Build the tests and the benchmark" ON)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the source files of a unity build for headers, where an unnamed namespace is suspect.
  add_compile_options(-Wno-subobject-linkage)
endif()

include(cmake/dependencies.cmake)
include(cmake/folder.cmake)

add_subdirectory(base)
add_subdirectory(messages)
add_subdirectory(config)
add_subdirectory(persistence/metadata)
add_subdirectory(persistence/content)
add_subdirectory(actors)
add_subdirectory(io)
add_subdirectory(packaging)

if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
