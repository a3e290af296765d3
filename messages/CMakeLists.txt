berth_folder(messages PUBLIC caf::core OpenSSL::Crypto Threads::Threads PRIVATE PkgConfig::utf8proc)
