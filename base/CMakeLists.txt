berth_folder(base PUBLIC OpenSSL::Crypto Threads::Threads PRIVATE Boost::url PkgConfig::utf8proc)
