berth_folder(outbound
  PUBLIC berth_actors
  PRIVATE CURL::libcurl PkgConfig::magic PkgConfig::cjose nlohmann_json::nlohmann_json spdlog::spdlog)
