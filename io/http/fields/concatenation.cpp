#include "io/http/fields/concatenation.hpp"

#include "base/encoding.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

error bad_concatenation(const std::string& fault) {
  return {.code = errc::invalid_request, .message = "Upload-Concat " + fault + "."};
}

}  // namespace

result<concatenation> parse_concatenation(std::string_view field) {
  if (trim(field) == "partial") return concatenation{.kind = upload_kind::part};
  if (printable(field, field.size()) != field || take_until(field, ';') != "final")
    return bad_concatenation("must be \"partial\", or \"final;\" and the URLs of the parts");
  concatenation joined{.kind = upload_kind::concatenation};
  while (!field.empty()) {
    const std::string_view url = take_until(field, ' ');
    if (url.empty()) continue;
    const std::string_view path = url.substr(0, url.find_first_of("?#"));
    const std::optional<upload_id> id =
        upload_id::parse(percent_decode(path.substr(path.rfind('/') + 1)));
    if (!id) return bad_concatenation("lists \"" + printable(url, 200) + "\", which is no upload");
    joined.parts.push_back(*id);
  }
  if (joined.parts.empty()) return bad_concatenation("lists no parts");
  return joined;
}

}  // namespace berth::http
