berth_folder(gateway
  PUBLIC berth_actors berth::client
  PRIVATE berth_access Boost::headers OpenSSL::SSL spdlog::spdlog)
