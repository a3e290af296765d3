berth_folder(protocols PUBLIC berth_http)

# Asio's coroutine frames come from aligned_alloc and go to free. GCC inlines only the second half,
# and reports a mismatch.
target_compile_options(berth_protocols PRIVATE -Wno-mismatched-new-delete)
