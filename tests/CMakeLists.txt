find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

# Optimising test code takes longer than running it.
set(quick_to_compile -O0 -U_FORTIFY_SOURCE)

add_subdirectory(support)
add_subdirectory(fuzz)
add_subdirectory(slow_disk)
target_compile_options(berth_test_main PRIVATE ${quick_to_compile})

add_custom_target(tests)

# Makes the program `test_NAME` from the C++ sources in and below tests/FOLDER. It is linked with
# the further arguments, and CTest runs it with those after ARGS.
function(berth_tests name folder)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" ARGS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE berth_test_main berth_support ${given_UNPARSED_ARGUMENTS})
    target_compile_options(test_${name} PRIVATE ${quick_to_compile})
    add_dependencies(tests test_${name})
    add_test(NAME ${name} COMMAND test_${name} ${given_ARGS})
  endif()
endfunction()

berth_tests(base base rapidcheck)
berth_tests(messages messages rapidcheck)
berth_tests(config config berth_config)
berth_tests(metadata persistence/metadata)
berth_tests(content persistence/content ARGS "~[minio]")
set_tests_properties(content PROPERTIES ENVIRONMENT BERTH_TEST_STORAGE=disk)
# What needs MinIO has an entry of its own, which is reported as skipped where there is none.
add_test(NAME content_s3 COMMAND test_content --filenames-as-tags "[minio],[#contract_test]")
set_tests_properties(content_s3 PROPERTIES ENVIRONMENT BERTH_TEST_STORAGE=s3 SKIP_RETURN_CODE 77)
berth_tests(actors actors)
berth_tests(http io/http berth_http_internals rapidcheck)
target_compile_definitions(test_http PRIVATE BERTH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
berth_tests(access io/access berth_access PkgConfig::cjose nlohmann_json::nlohmann_json)
berth_tests(outbound io/outbound berth_outbound)
berth_tests(gateway io/remote/gateway berth_gateway)

add_executable(actor_puppet io/remote/actor_puppet.cpp)
target_link_libraries(actor_puppet PRIVATE berth::client nlohmann_json::nlohmann_json)
target_compile_options(actor_puppet PRIVATE ${quick_to_compile})
add_subdirectory(simulation)
