#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "io/outbound/idle_pool.hpp"
#include "persistence/content/content_store.hpp"

namespace berth {

using header_list = std::vector<std::pair<std::string, std::string>>;

struct endpoint_reply {
  long status = 0;
  std::string body;
  /// The body went on past the limit.
  bool cut = false;

  bool succeeded() const { return status >= 200 && status < 300; }
};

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
  endpoint_reply post(const header_list& headers, const std::string& body);
  endpoint_reply post(const header_list& headers, content_reader& body, std::uint64_t length);

  /// Throws `unavailable`, for a reply that is no answer.
  [[noreturn]] void unanswered(const std::string& detail) const;

 private:
  endpoint_reply perform(void* curl, const header_list& headers);

  std::string name_;
  std::string url_;
  duration timeout_;
  std::size_t reply_limit_;
  idle_pool<void> handles_;
};

}  // namespace berth
