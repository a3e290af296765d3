berth_folder(gateway
  PUBLIC berth_actors berth::client
  PRIVATE Boost::headers OpenSSL::SSL spdlog::spdlog)
