#include "persistence/metadata/sql_store.hpp"

#include <set>

#include "persistence/metadata/ledger.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

namespace berth {
namespace {

class sql_store final : public metadata_store {
 public:
  sql_store(sql::database& database, store_options options)
      : database_(database), options_(options) {}

  std::vector<result<snapshot>> apply(std::span<const change> changes,
                                      std::optional<std::uint64_t> room) override {
    std::vector<result<snapshot>> outcomes;
    if (changes.empty()) return outcomes;
    sql::transact(database_, [&](sql::transaction& link) {
      outcomes = apply_changes(link, options_, changes, room);
    });
    return outcomes;
  }

  snapshot find(const upload_id& id) override {
    const sql::rows found =
        sql::select(database_, {BERTH_SELECT_UPLOADS " WHERE id = $1", {id.text()}});
    return found.empty() ? nullptr : read_upload(found.front());
  }

  std::vector<snapshot> due(duty which, duration ahead, std::size_t limit,
                            const std::set<std::string>& skipped_tenants) override {
    constexpr std::string_view for_recovery = BERTH_SELECT_UPLOADS
        " WHERE recovery_due_at <= $1 AND replace($3, $4 || tenant || $4, '') = $3 ORDER BY "
        "recovery_due_at LIMIT $2";
    constexpr std::string_view for_cleanup = BERTH_SELECT_UPLOADS
        " WHERE cleanup_due_at <= $1 AND replace($3, $4 || tenant || $4, '') = $3 ORDER BY "
        "cleanup_due_at LIMIT $2";
    // A tenant's name has no line break, so `replace` finds it in this list in both dialects.
    std::string skipped = "\n";
    for (const std::string& tenant : skipped_tenants) skipped += tenant + '\n';
    // Damaged rows are always due first, so ask for more rows until enough readable ones are found.
    for (std::size_t asked = limit;; asked *= 2) {
      sql::rows found;
      database_.read([&](sql::connection& link) {
        found = link.run({which == duty::recovery ? for_recovery : for_cleanup,
                          {sql::of(link.now() + ahead), sql::of(asked), skipped, "\n"}});
      });
      std::vector<snapshot> readable;
      for (const sql::row& cells : found)
        if (readable.size() < limit)
          (void)catch_failure([&] { readable.push_back(read_upload(cells)); });
      if (readable.size() == limit || found.size() < asked) return readable;
    }
  }

  std::vector<upload_id> ready_to_wake(const std::optional<upload_id>& part,
                                       std::size_t limit) override {
    constexpr std::string_view for_part =
        "SELECT id FROM berth_upload_rows WHERE awaited_part = $2 AND NOT EXISTS (SELECT 1 FROM "
        "berth_upload_rows WHERE id = $2 AND state = 'UPLOADING') LIMIT $1";
    constexpr std::string_view for_all =
        "SELECT id FROM berth_upload_rows AS asleep WHERE awaited_part IS NOT NULL AND NOT EXISTS "
        "(SELECT 1 FROM berth_upload_rows WHERE id = asleep.awaited_part AND state = 'UPLOADING') "
        "LIMIT $1";
    sql::statement query{part ? for_part : for_all, {sql::of(limit)}};
    if (part) query.parameters.emplace_back(part->text());
    std::vector<upload_id> ids;
    for (const sql::row& cells : sql::select(database_, query))
      if (auto id = upload_id::parse(sql::to_text(cells.at(0)))) ids.push_back(std::move(*id));
    return ids;
  }

  void forget(std::span<const upload_id> ids) override {
    std::vector<sql::statement> queries;
    for (const upload_id& id : std::set<upload_id>(ids.begin(), ids.end()))
      queries.push_back(select_for_update(id));
    if (queries.empty()) return;
    sql::transact(database_, [&](sql::transaction& link) {
      ledger counts(options_.quotas, std::nullopt);
      std::vector<sql::statement> writes;
      for (const sql::rows& found : link.run_all(queries)) {
        for (const snapshot& row : read_uploads(found)) {
          if (!row->purged || row->content_missing) continue;
          writes.push_back({"DELETE FROM berth_upload_rows WHERE id = $1", {row->id.text()}});
          counts.forget(*row);
        }
      }
      counts.append_writes(writes, link.now());
      link.run_all(writes);
    });
  }

  std::string store_id() override {
    const sql::rows found = sql::select(database_, {"SELECT id, version FROM berth_store"});
    if (found.size() != 1) fail(errc::wrong_store, "The database has no store id.");
    sql::expect_known_format(sql::to_integer(found.front().at(1)));
    return sql::to_text(found.front().at(0));
  }

 private:
  sql::database& database_;
  store_options options_;
};

}  // namespace

std::unique_ptr<metadata_store> make_sql_store(sql::database& database, store_options options) {
  return std::make_unique<sql_store>(database, options);
}

}  // namespace berth
