#pragma once

#include "base/curl.hpp"
#include "persistence/content/content_store.hpp"

namespace berth {

/// One URL that the operator configured. It keeps connections open and follows no redirect. Calls
/// block, may come from any thread, and throw `unavailable` if there is no answer in time. No error
/// shows the URL, which may hold a secret.
class endpoint {
 public:
  /// `name`, such as "The hook receiver", begins error messages. Throws `invalid_request` unless
  /// the URL is http or https.
  endpoint(std::string name, std::string url, duration timeout, std::size_t reply_limit);

  /// The whole body of a successful GET.
  std::string fetch();
  /// Sends a POST. A reply that is longer than the limit is cut off, and has the fault `too_long`.
  curl::response post(const header_list& headers, std::string_view body);
  curl::response post(const header_list& headers, content_reader& body, std::uint64_t length);

  /// Throws `unavailable`, for a reply that cannot be used.
  [[noreturn]] void unanswered(const std::string& detail) const;

 private:
  curl::response send(curl::request request, const header_list& headers);

  std::string name_;
  std::string url_;
  duration timeout_;
  std::size_t reply_limit_;
  curl::pool connections_;
};

}  // namespace berth
