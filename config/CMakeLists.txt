berth_folder(config PUBLIC CLI11::CLI11 PRIVATE PkgConfig::toml)
