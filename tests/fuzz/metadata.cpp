#include "messages/metadata.hpp"

#include "base/encoding.hpp"
#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  const auto parsed = berth::upload_metadata::parse(input);
  if (!parsed) return;
  const std::string& encoded = parsed->encoded();
  must(berth::printable(encoded, encoded.size()) == encoded);
  must(berth::upload_metadata::parse(encoded).value() == parsed.value());
  berth::upload_metadata rebuilt;
  for (const auto& [key, value] : parsed->pairs()) {
    must(parsed->get(key) == value);
    rebuilt.set(key, value);
  }
  must(rebuilt.pairs() == parsed->pairs());
}
