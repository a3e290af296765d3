berth_folder(outbound
  PUBLIC berth_access
  PRIVATE PkgConfig::magic nlohmann_json::nlohmann_json spdlog::spdlog)
