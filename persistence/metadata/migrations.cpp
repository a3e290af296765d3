#include <chrono>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/result.hpp"
#include "persistence/metadata/format1/migration.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/schema.hpp"
#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {
namespace {

enum class condition : std::uint8_t { empty, older, migrating, current };

condition condition_of(connection& link) {
  if (!has_column(link, "berth_store", "version"))
    return format1::is_present(link) ? condition::older : condition::empty;
  const rows found = link.run({"SELECT version FROM berth_store"});
  if (found.size() != 1) fail(errc::wrong_store, "The database has no store id.");
  expect_known_format(to_integer(found[0].at(0)));
  return link.run({"SELECT 1 FROM berth_store WHERE migrating_from IS NOT NULL"}).empty()
             ? condition::current
             : condition::migrating;
}

condition condition_of(database& target) {
  condition found{};
  target.read([&](connection& link) { found = condition_of(link); });
  return found;
}

/// Throws unless PostgreSQL's encoding is UTF8 or SQL_ASCII, which stores any bytes unchanged.
void expect_unicode(connection& link) {
  const std::string encoding =
      to_text(link.run({"SELECT current_setting('server_encoding')"})[0][0]);
  if (encoding != "UTF8" && encoding != "SQL_ASCII")
    fail(errc::invalid_request,
         "The PostgreSQL database has the encoding " + encoding +
             ", which cannot hold every file name. Use one that was made with "
             "CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0.");
}

void expect_right_to_create(connection& link) {
  const row found =
      link.run({"SELECT CAST(current_user AS TEXT), CAST(current_schema() AS TEXT), "
                "CAST(has_schema_privilege(current_schema(), 'CREATE') AS INTEGER)"})[0];
  if (found[2] == value{1}) return;
  const std::string user = printable(to_text(found[0]));
  const std::string schema = is_null(found[1]) ? "public" : printable(to_text(found[1]));
  fail(errc::invalid_request,
       "The PostgreSQL user " + user + " may not create tables in the schema " + schema +
           ". As the database's owner, run GRANT USAGE, CREATE ON SCHEMA " + schema + " TO " +
           user + ", or CREATE SCHEMA AUTHORIZATION " + user + ".");
}

/// Makes the schema or does one step of its migration. Returns the condition before that step.
condition take_step(connection& link, format1::migration& old_rows) {
  link.run({"SELECT pg_advisory_xact_lock($1)", {schema_lock}});
  const condition found = condition_of(link);
  if (found == condition::empty) {
    create_schema(link);
    link.run({"INSERT INTO berth_store (id, version) VALUES ($1, $2)",
              {to_hex(random_secret(16)), current_format}});
  } else if (found == condition::older) {
    format1::begin_migration(link);
  } else if (found == condition::migrating) {
    old_rows.move_batch(link);
  }
  return found;
}

}  // namespace

void migrate(database& target, const migration_report& report) {
  condition found{};
  target.read([&](connection& link) {
    if (link.is_postgres()) expect_unicode(link);
    found = condition_of(link);
    if (link.is_postgres() && found != condition::current) expect_right_to_create(link);
  });
  const bool reports = report && (found == condition::older || found == condition::migrating);
  if (reports) report("The database has format 1, and is being migrated to format 2.");

  format1::migration old_rows;
  auto reported_at = std::chrono::steady_clock::now();
  while (found != condition::current) {
    // A transaction may be run again, so `old_rows` is updated only once it has committed.
    format1::migration advanced;
    target.write([&](connection& link) { found = take_step(link, advanced = old_rows); });
    old_rows = advanced;
    if (!reports || std::chrono::steady_clock::now() - reported_at < std::chrono::seconds{2})
      continue;
    reported_at = std::chrono::steady_clock::now();
    report(old_rows.describe_progress());
  }
  if (reports) report("The migration is complete.");
}

void pair_once(database& target, const std::function<bool()>& pair) {
  transact(target, [&](connection& link) {
    if (!link.run({"SELECT 1 FROM berth_store WHERE paired = 0 FOR UPDATE"}).empty() && pair())
      link.run({"UPDATE berth_store SET paired = 1"});
  });
}

bool is_empty(database& target) {
  return condition_of(target) == condition::empty;
}

void expect_current_schema(database& target) {
  const condition found = condition_of(target);
  if (found == condition::empty) fail(errc::wrong_store, "The database is not one of berth's.");
  if (found != condition::current)
    fail(errc::wrong_store, "The database has an older format. Start the server to migrate it.");
}

std::uint64_t read_generation(database& source) {
  return to_count(select(source, {"SELECT generation FROM berth_store"}).at(0).at(0));
}

std::uint64_t advance_generation(database& target) {
  rows raised;
  transact(target, [&](connection& link) {
    raised =
        link.run({"UPDATE berth_store SET generation = CASE WHEN generation < $1 THEN $1 "
                  "ELSE generation + 1 END RETURNING generation",
                  {of(link.now())}});
  });
  return to_count(raised.at(0).at(0));
}

}  // namespace berth::sql
