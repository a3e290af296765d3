#include "persistence/metadata/postgres/url.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace berth::sql {

postgres_url::postgres_url(const std::string& url, duration timeout) {
  std::size_t host_start = url.find("://") + 3;
  if (const std::size_t at = url.rfind('@'); at != std::string::npos) {
    const std::string user = url.substr(host_start, at - host_start);
    if (user.find_first_of("@/") != std::string::npos)
      fail(errc::invalid_request,
           "In the database URL, write a password's @ as %40 and its / as %2F.");
    if (const std::size_t colon = user.find(':'); colon != std::string::npos)
      passwords_.push_back(user.substr(colon + 1));
    host_start = at + 1;
  }
  constexpr std::string_view key = "password=";
  for (std::size_t at = host_start; (at = url.find(key, at)) != std::string::npos;) {
    at += key.size();
    passwords_.push_back(url.substr(at, url.find('&', at) - at));
  }
  std::erase(passwords_, "");

  // The user's parameters come last, so they override these. A standby is refused, since its rows
  // may be out of date.
  const std::size_t query = std::min(url.find('?', host_start), url.size());
  text_ = url.substr(0, query) + "?fallback_application_name=berth&target_session_attrs=primary" +
          "&connect_timeout=" + std::to_string(std::max<std::int64_t>(2, timeout.count() / 2000));
  if (query + 1 < url.size()) text_ += "&" + url.substr(query + 1);
}

std::string postgres_url::redact(std::string message) const {
  for (const std::string& password : passwords_)
    for (std::size_t at = 0; (at = message.find(password, at)) != std::string::npos; at += 3)
      message.replace(at, password.size(), "***");
  // Keep only the first line, since the others quote statements and rows.
  return "PostgreSQL: " + printable(message.substr(0, message.find('\n')));
}

}  // namespace berth::sql
