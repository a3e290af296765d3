#pragma once

#include "io/http/route.hpp"

namespace berth::http {

/// A header whose name and value are constants. An empty name stands for no header.
struct header_view {
  std::string_view name;
  std::string_view value;
};

/// Header or trailer fields. Repeated ones are joined with commas.
struct field_set {
  header_list list;
  std::optional<std::string_view> find(std::string_view name) const {
    return find_header(list, name);
  }
};

/// All of a request that comes before its body.
struct request_head {
  std::string method;
  /// The path and the query. It is empty if the request could not be parsed.
  std::string target;
  /// An HTTP/1.0 client need not name a host. If it does not, it gets relative URLs.
  bool may_omit_host = false;
  /// It is empty if the client has not said how long the body is.
  std::optional<std::uint64_t> body_size = 0;
  field_set fields;
};

}  // namespace berth::http
