#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/http/route.hpp"

namespace berth::http {

/// Header or trailer fields. Repeated ones are joined with commas.
struct field_set {
  header_list list;
  std::optional<std::string_view> find(std::string_view name) const;
};

struct request_head {
  std::string method;
  std::string target;
  bool is_http_1_1 = false;
  bool keep_alive = false;
  /// Empty if the body is chunked.
  std::optional<std::uint64_t> body_size = 0;
  field_set fields;
};

/// Reads one request's header and chunk framing. Faults are thrown as `failure` or `refusal`.
class request_parser {
 public:
  /// Bounds a chunk's header, and all trailers together.
  static constexpr std::size_t max_framing_bytes = 4096;
  static constexpr std::size_t max_fields = 128;

  request_parser();
  ~request_parser();
  request_parser(const request_parser&) = delete;
  request_parser& operator=(const request_parser&) = delete;

  /// `text` is a whole header, with the empty line that ends it.
  request_head parse_head(std::string_view text);

  struct decoded {
    /// The content, which is now at the start of the buffer.
    std::size_t size = 0;
    /// Goes before the next input.
    std::string_view unused;
    bool finished = false;
  };
  /// Removes the framing of a chunked body, in place.
  decoded decode_chunks(std::span<char> buffer);

  const field_set& trailers() const;

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace berth::http
