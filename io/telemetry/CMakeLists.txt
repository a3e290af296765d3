berth_folder(telemetry PUBLIC berth_admin berth_gateway PkgConfig::prometheus)
