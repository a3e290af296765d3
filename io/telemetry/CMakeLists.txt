berth_folder(telemetry PUBLIC berth_http berth_gateway PkgConfig::prometheus)
