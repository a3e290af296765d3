#pragma once

#include <memory>
#include <span>

#include "io/http/request_head.hpp"

namespace berth::http::http1 {

/// Reads one request's header and chunk framing. A bad request causes an exception.
class request_parser {
 public:
  /// The most bytes that one chunk's header may have, and also all trailers together.
  static constexpr std::size_t max_framing_bytes = 4096;
  static constexpr std::size_t max_fields = 128;

  request_parser();
  ~request_parser();

  /// Parses a whole header, including the empty line that ends it.
  request_head parse_head(std::string_view text);

  struct decoded {
    /// The size of the content, which is now at the start of the buffer.
    std::size_t size = 0;
    /// The caller puts these bytes before the next input.
    std::string_view unused;
    bool finished = false;
  };
  /// Removes the framing of a chunked body, in place.
  decoded decode_chunks(std::span<char> buffer);

  const field_set& trailers() const;

  /// Both stay false until a header has been parsed.
  bool is_http_1_1 = false;
  bool keep_alive = false;

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace berth::http::http1
