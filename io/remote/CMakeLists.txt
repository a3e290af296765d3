berth_folder(remote PUBLIC berth_actors caf::io caf::openssl)
