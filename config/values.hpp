#pragma once

// The forms in which people write values. Each parser throws `invalid`, saying what it expects.

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

namespace berth::config {

/// A mistake in a setting or an argument. The text is for the person who made it.
class invalid : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads `true`, `yes`, `on`, `1` and their opposites, in any letter case.
bool parse_switch(std::string_view text);
std::uint64_t parse_count(std::string_view text);
/// Reads `1048576`, `5GiB` or `1.5 TB` as bytes. `KB` is 1,000 bytes; `KiB` and `K` are 1,024.
std::uint64_t parse_size(std::string_view text);
/// Reads times such as `500ms`, `90s`, `1h30m` or `30d`. Only zero needs no unit.
std::chrono::milliseconds parse_duration(std::string_view text);
/// Reads `HOST:PORT`, `[::1]:PORT`, or `:PORT` for every IPv4 interface. Empty text is no address.
listen_address parse_address(std::string_view text);
/// Splits a comma-separated list.
std::vector<std::string> parse_list(std::string_view text);
/// Splits text at spaces, except inside quotes. Nothing is expanded.
std::vector<std::string> parse_words(std::string_view text);

/// Formats a size for people, rounded, such as `512 B` or `1.5 GiB`.
std::string format_size(std::uint64_t size);

}  // namespace berth::config
