# One libFuzzer program for each parser. They need clang, and `./dev fuzz NAME` builds them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/io/http/fields/*.cpp)
set(support io/http/text base/encoding base/error base/text messages/ids messages/metadata)
list(TRANSFORM support REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1.cpp")
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_library(fuzzed_parsers OBJECT EXCLUDE_FROM_ALL ${parsers} ${support})
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzzed_parsers PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzed_parsers PUBLIC -g -O1 ${sanitize})
target_link_options(fuzzed_parsers PUBLIC ${sanitize})
target_link_libraries(fuzzed_parsers PUBLIC OpenSSL::Crypto Boost::url PkgConfig::utf8proc)

foreach(name metadata structured range concatenation digests disposition)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers)
endforeach()
