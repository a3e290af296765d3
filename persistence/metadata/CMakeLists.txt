berth_folder(metadata PUBLIC berth_messages PRIVATE SQLite::SQLite3 PkgConfig::pqxx Boost::json)
