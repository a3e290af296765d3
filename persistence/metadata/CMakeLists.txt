berth_folder(metadata PUBLIC berth_messages PRIVATE SQLite3::SQLite3 PkgConfig::pqxx Boost::json)

# libpqxx 6 includes <ciso646>, which announces its deprecation with a #warning.
target_compile_options(berth_metadata PRIVATE -Wno-cpp)
