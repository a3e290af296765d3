berth_folder(http
  PUBLIC berth_access berth_actors Boost::url OpenSSL::SSL nlohmann_json::nlohmann_json spdlog::spdlog)
