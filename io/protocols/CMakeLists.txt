berth_folder(protocols PUBLIC berth_http)
