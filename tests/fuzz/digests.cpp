#include "io/http/fields/digests.hpp"

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  namespace http = berth::http;
  if (const auto stated = http::parse_upload_checksum(input)) must(!stated->value.empty());
  const auto all = http::parse_content_digest(input);
  must(!all || (!all->empty() && all->size() <= 4));
  if (const auto whole = http::parse_repr_digest(input)) {
    must(all && whole->size() == 32 && !http::wants_sha256(input));
    must(http::parse_repr_digest(http::digest_field(whole.value())).value() == whole.value());
  }
}
