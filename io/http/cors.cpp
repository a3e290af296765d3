#include "io/http/cors.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

/// Whether the origin matches. The pattern's `*` stands for one or more labels of a host name.
bool origin_matches(std::string_view pattern, std::string_view origin) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == origin;
  if (origin.size() < pattern.size() || !origin.starts_with(pattern.substr(0, star)) ||
      !origin.ends_with(pattern.substr(star + 1)))
    return false;
  return std::ranges::all_of(origin.substr(star, origin.size() - pattern.size() + 1),
                             [](char c) { return is_alphanumeric(c) || c == '-' || c == '.'; });
}

/// Writes an origin as browsers send it: in lower case, with no closing slash and no default port.
std::string origin_pattern(const std::string& given) {
  std::string pattern = lower_case(given);
  if (pattern.ends_with('/')) pattern.pop_back();
  if (pattern.ends_with(pattern.starts_with("https:") ? ":443" : ":80"))
    pattern.resize(pattern.rfind(':'));
  const std::size_t separator = pattern.find("://");
  std::string_view host;
  if (separator != std::string::npos) host = std::string_view(pattern).substr(separator + 3);
  if (host.starts_with("*.")) host.remove_prefix(2);
  if (host.empty() || host.find_first_of("/* ") != std::string_view::npos)
    fail(errc::invalid_request, "The allowed origin \"" + given +
                                    "\" is not like https://example.com or https://*.example.com.");
  return pattern;
}

}  // namespace

origin_policy::origin_policy(const std::vector<std::string>& allowed)
    : allows_all_(allowed.empty() || std::ranges::count(allowed, "*") > 0) {
  for (const std::string& each : allowed)
    if (each != "*") patterns_.push_back(origin_pattern(each));
}

bool origin_policy::allows(std::string_view origin) const {
  return allows_all_ || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           return origin_matches(pattern, origin);
         });
}

}  // namespace berth::http
