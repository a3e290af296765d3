add_subdirectory(client)
add_subdirectory(gateway)
