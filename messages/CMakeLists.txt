berth_folder(messages PUBLIC berth_base caf::core PRIVATE PkgConfig::utf8proc)
