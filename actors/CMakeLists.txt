berth_folder(actors PUBLIC berth_metadata berth_content)
