berth_folder(config PRIVATE PkgConfig::toml)
