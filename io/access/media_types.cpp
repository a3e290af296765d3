#include "io/access/media_types.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

// Whether the text is a valid type or subtype name (RFC 6838, section 4.2).
bool is_media_name(std::string_view name) {
  return !name.empty() && name.size() <= 127 &&
         std::all_of(name.begin(), name.end(), [](char letter) {
           return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                  std::string_view("!#$&-^_.+").contains(letter);
         });
}

bool covers_type(std::string_view pattern, std::string_view type) {
  if (!pattern.ends_with("/*")) return equals_ignoring_case(type, pattern);
  return !can_run_script(type) &&
         (pattern == "*/*" ||
          lower_case(type).starts_with(lower_case(pattern.substr(0, pattern.size() - 1))));
}

}  // namespace

bool can_run_script(std::string_view type) {
  // Any XML can hold XHTML or SVG elements, and a saved page or a mail holds HTML.
  static constexpr auto endings = std::to_array<std::string_view>(
      {"html", "xml", "/xsl", "/svg", "javascript", "ecmascript", "jscript", "vbscript", "/node",
       "/wasm", "/hta", "php", "shockwave-flash", "/rfc822", "mimearchive"});
  return lower_case(type).starts_with("multipart/") ||
         std::ranges::any_of(endings, [&](auto ending) { return boost::iends_with(type, ending); });
}

void require_type_pattern(std::string_view pattern) {
  const auto slash = pattern.find('/');
  const auto subtype = slash == std::string_view::npos ? "" : pattern.substr(slash + 1);
  if (pattern == "*/*" ||
      (is_media_name(pattern.substr(0, slash)) && (subtype == "*" || is_media_name(subtype))))
    return;
  fail(errc::invalid_request,
       "\"" + printable(pattern, 64) + "\" is not a media type such as image/png or image/*.");
}

bool allows_type(std::span<const std::string> patterns, std::string_view type) {
  return patterns.empty() || std::any_of(patterns.begin(), patterns.end(),
                                         [&](const auto& one) { return covers_type(one, type); });
}

}  // namespace berth
