#include "persistence/metadata/values.hpp"

#include "messages/encoding.hpp"
#include "messages/error.hpp"

namespace berth::sql {

std::int64_t to_integer(const value& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return *number;
  fail(errc::internal, "A record in the database is damaged.", "a number was expected");
}

const std::string& to_text(const value& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  fail(errc::internal, "A record in the database is damaged.", "text was expected");
}

bool is_name(std::string_view text) {
  return !text.empty() && printable(text, 256) == text;
}

void expect_tenant_name(std::string_view name) {
  if (!is_name(name))
    fail(errc::invalid_request, "A tenant's name is 1 to 256 bytes of printable text.");
}

rows select(database& source, const statement& query) {
  rows found;
  source.read([&](connection& link) { found = link.run(query); });
  return found;
}

rows execute(database& target, const statement& command) {
  rows returned;
  target.write([&](connection& link) { returned = link.run(command); });
  return returned;
}

}  // namespace berth::sql
