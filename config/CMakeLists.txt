berth_folder(config PUBLIC berth_base PRIVATE PkgConfig::toml)
