berth_folder(content PUBLIC berth_messages PRIVATE ${AIO_LIBRARY} Boost::headers nlohmann_json::nlohmann_json)
