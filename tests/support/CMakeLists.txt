berth_folder(support PUBLIC berth_actors Catch2::Catch2)

add_library(berth_test_main STATIC main.cpp)
target_link_libraries(berth_test_main PRIVATE berth_support)
