berth_folder(console PUBLIC berth_http PkgConfig::prometheus)
