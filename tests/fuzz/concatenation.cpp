#include "io/http/fields/concatenation.hpp"

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  const auto parsed = berth::http::parse_concatenation(input);
  if (!parsed) return;
  must(parsed->parts.empty() == (parsed->kind == berth::upload_kind::part));
  std::string rebuilt = "final;";
  for (const berth::upload_id& id : parsed->parts) {
    must(!id.text().contains('/') && !id.text().starts_with('.'));
    rebuilt += "/files/" + id.text() + " ";
  }
  must(parsed->parts.empty() || berth::http::parse_concatenation(rebuilt)->parts == parsed->parts);
}
