#include "persistence/metadata/values.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "persistence/metadata/transaction.hpp"

namespace berth::sql {

void fail_damaged(std::string detail) {
  fail(errc::internal, "A record in the database is damaged.", std::move(detail));
}

std::int64_t to_integer(const value& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return *number;
  fail_damaged("a number was expected");
}

const std::string& to_text(const value& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  fail_damaged("text was expected");
}

void expect_tenant_name(std::string_view name) {
  if (!is_name(name))
    fail(errc::invalid_request, "A tenant's name is 1 to 256 bytes of printable text.");
}

rows select(database& source, const statement& query) {
  rows found;
  explain_newer_format(source,
                       [&] { source.read([&](connection& link) { found = link.run(query); }); });
  return found;
}

rows execute(database& target, const statement& command) {
  rows returned;
  transact(target, [&](connection& link) { returned = link.run(command); });
  return returned;
}

}  // namespace berth::sql
