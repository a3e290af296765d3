berth_folder(access
  PUBLIC berth_actors
  PRIVATE PkgConfig::cjose nlohmann_json::nlohmann_json spdlog::spdlog)
