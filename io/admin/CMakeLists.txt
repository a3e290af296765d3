berth_folder(admin PUBLIC berth_http)
