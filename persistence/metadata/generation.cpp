#include "persistence/metadata/generation.hpp"

#include "messages/result.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {

void create_generation(database& target) {
  if (catch_failure([&] { return read_generation(target); })) return;
  target.write([](connection& link) {
    link.run({"SELECT pg_advisory_xact_lock(-1)"});
    link.run(
        {"CREATE TABLE IF NOT EXISTS berth_generation (id BIGINT NOT NULL PRIMARY KEY, "
         "generation BIGINT NOT NULL)"});
  });
}

std::uint64_t read_generation(database& source) {
  const rows found = select(source, {"SELECT generation FROM berth_generation"});
  return found.empty() ? 0 : to_count(found.front().at(0));
}

std::uint64_t advance_generation(database& target) {
  rows raised;
  target.write([&](connection& link) {
    raised = link.run(
        {"INSERT INTO berth_generation VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET generation = "
         "CASE WHEN berth_generation.generation < excluded.generation THEN excluded.generation "
         "ELSE berth_generation.generation + 1 END RETURNING generation",
         {of(link.now())}});
  });
  return to_count(raised.at(0).at(0));
}

}  // namespace berth::sql
