berth_folder(messages PUBLIC caf::core OpenSSL::Crypto Threads::Threads)
