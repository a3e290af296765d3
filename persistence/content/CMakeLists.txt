berth_folder(content PUBLIC berth_messages PRIVATE CURL::libcurl Boost::headers nlohmann_json::nlohmann_json)
