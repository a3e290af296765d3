berth_folder(outbound
  PUBLIC berth_access
  PRIVATE CURL::libcurl PkgConfig::magic nlohmann_json::nlohmann_json spdlog::spdlog)
