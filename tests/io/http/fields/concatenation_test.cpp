#include "io/http/fields/concatenation.hpp"

#include "io/http/text.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {

TEST_CASE("A final upload's parts are read in order from any form of URL") {
  check_property([] {
    std::vector<upload_id> parts;
    std::string field = "final;" + any_blanks();
    for (std::size_t left = between(1, 8); left > 0; --left) {
      const std::string id = "a" + text_of("aZ09-_.~+");
      parts.push_back(upload_id::parse(id).value());
      field += *rc::gen::element<std::string>("", "/files/", "https://a.example:8/b;c/files/");
      field += between(0, 1) == 0 ? id : percent_encode(id);
      field += *rc::gen::element<std::string>(" ", "  ", "?a=/b ", "#c ");
    }
    const http::concatenation parsed = http::parse_concatenation(field).value();
    RC_ASSERT((parsed.kind == upload_kind::concatenation && parsed.parts == parts));
    const auto bad = *rc::gen::element<std::string>("/files/", "..", "/files/a%2Fb", "a\r\nb");
    RC_ASSERT(http::parse_concatenation(field + bad).is(errc::invalid_request));
  });
}

}  // namespace berth::testing
