pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3)

add_executable(slow_disk delays.cpp main.cpp throttle.cpp)
target_link_libraries(slow_disk PRIVATE PkgConfig::fuse3)
