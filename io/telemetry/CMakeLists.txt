berth_folder(telemetry PUBLIC berth_access berth_http berth_gateway PkgConfig::prometheus)
