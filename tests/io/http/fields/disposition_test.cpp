#include "io/http/fields/disposition.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {

TEST_CASE("Any file name becomes printable ASCII that reads back as its printable self") {
  check_property([] {
    std::string name = any_bytes(between(0, 12)) + text_of("a \"%;'=*") + "€";
    std::erase_if(name, [](char c) { return c == '/' || c == '\\'; });
    const std::string field = http::disposition_field(false, "folder/" + name);
    RC_ASSERT(std::ranges::all_of(field, [](char c) { return c >= ' ' && c <= '~'; }));
    RC_ASSERT(http::parse_file_name(field).value_or("") == printable(name));
  });
}

}  // namespace berth::testing
