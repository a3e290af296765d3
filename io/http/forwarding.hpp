#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/http/options.hpp"
#include "io/http/request_head.hpp"

namespace berth::http {

/// Knows how clients see this server, and who they are, through any trusted proxies.
class forwarding {
 public:
  /// Throws a `failure` that names a bad public URL or proxy.
  explicit forwarding(const options& settings);

  bool trusts(std::string_view address) const;

  /// What the client puts before this server's paths, without a closing slash. Throws
  /// `invalid_request` if the request names no usable host.
  std::string base_url(const field_set& fields, bool from_trusted) const;

  /// The last address in a trusted proxy's chain that is not itself trusted, if it gives one.
  std::optional<std::string> client_of(const field_set& fields) const;

  const std::string& public_url() const { return public_url_; }

 private:
  /// An IPv4 network is kept as its IPv6-mapped form.
  struct network {
    std::array<unsigned char, 16> address;
    std::size_t prefix_bits;
  };

  std::string scheme_;
  std::string public_url_;
  std::vector<network> proxies_;
};

}  // namespace berth::http
