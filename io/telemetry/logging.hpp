#pragma once

// The server's log: one line an event on standard error, as `key=value` pairs or as JSON. Callers
// only append to a bounded buffer, so a slow reader of the log costs lines and never stalls a
// request. Plain `spdlog` calls end up here too.

#include <spdlog/common.h>

#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

namespace berth::telemetry {

enum class log_format : std::uint8_t { text, json };

/// Sends the process's log to standard error for as long as it lives.
class logging : boost::noncopyable {
 public:
  /// `level` is `debug`, `info`, `warning`, `error` or `off`.
  logging(std::string_view level, log_format format);
  /// Waits at most a second for buffered lines to be written.
  ~logging();
};

struct log_field {
  std::string_view name;
  /// Any bytes; they are made printable and quoted. A field with empty text is left out.
  std::variant<std::string_view, std::uint64_t> value;
};

void log_event(spdlog::level::level_enum level, std::string_view message,
               std::initializer_list<log_field> fields = {});

/// Returns how many log lines were dropped because the buffer was full.
std::uint64_t dropped_log_lines();

}  // namespace berth::telemetry
