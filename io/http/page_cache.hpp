#pragma once

// How an event loop uses a file without waiting for its storage.

#include <cstdint>
#include <span>

namespace berth::http {

/// Stops reads of this descriptor from recording an access time, which can wait for the file
/// system's journal. Returns false for another user's file, of which `is_cached` cannot tell.
bool prepare_cached_reads(int file);

/// Fills all of `buffer` from the page cache. Returns false if that could mean waiting, which is
/// always so on file systems that may ask a server even about cached bytes, such as NFS and FUSE.
bool read_cached(int file, std::uint64_t offset, std::span<char> buffer);

inline constexpr std::size_t max_cache_query_bytes = std::size_t{2} << 20;

/// Whether `read_cached` would succeed, for at most `max_cache_query_bytes`. It copies nothing.
bool is_cached(int file, std::uint64_t offset, std::size_t size);

}  // namespace berth::http
