berth_folder(base PUBLIC OpenSSL::Crypto Threads::Threads PRIVATE Boost::url CURL::libcurl PkgConfig::utf8proc)
