#include "persistence/metadata/catalog.hpp"

#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {
namespace {

void fill_catalog(const store_fixture& on) {
  const auto add = [&](const std::string& id, int created_ms, const std::string& tenant,
                       upload_state state, const std::string& name) {
    REQUIRE(on.apply(creation_of(id, 10, [&](upload& row) {
      row.created_at = timestamp{duration{created_ms}};
      row.tenant = tenant;
      row.state = state;
      row.metadata.set(id == "e5" ? "name" : "filename", name);
      if (state == upload_state::publishing)
        row.recovery = {.since = timestamp{duration{10 - created_ms}}, .parked = id == "b2"};
    })));
  };
  add("e5", 1, "acme", upload_state::ready, "Report.PDF");
  add("b2", 2, "other", upload_state::publishing, "100%_!");
  add("c3", 2, "acme", upload_state::uploading, "報告 report");
  add("d4", 2, "acme", upload_state::ready, "1000 b2");
  add("A1", 3, "acme", upload_state::publishing, "it's");
}

std::string ids_of_pages(const auto& page_at) {
  std::string ids;
  std::string cursor;
  do {
    const auto page = page_at(cursor);
    for (const snapshot& row : page.uploads) ids += row->id.text().front();
    cursor = page.next;
    if (!cursor.empty()) ids += '|';
  } while (!cursor.empty());
  return ids;
}

/// Notes each query, to ask SQLite how it runs it.
class plan_recorder final : public sql::database, sql::connection {
 public:
  explicit plan_recorder(sql::database& real) : real_(real) {}
  void write(const std::function<void(sql::connection&)>& work) override { work(*this); }
  void read(const std::function<void(sql::connection&)>& work) override { work(*this); }
  timestamp now() override { return {}; }

  std::vector<sql::rows> run_all(std::span<const sql::statement> statements) override {
    std::vector<sql::rows> answers;
    for (const sql::statement& one : statements) {
      const std::string explain = "EXPLAIN QUERY PLAN " + std::string(one.text);
      for (const sql::row& step : sql::select(real_, {explain, one.parameters}))
        plans += sql::to_text(step.at(3)) + "\n";
      answers.push_back(sql::select(real_, one));
    }
    return answers;
  }

  std::string plans;

 private:
  sql::database& real_;
};

}  // namespace

TEST_CASE("a listing is newest first, filtered, and paged without gaps among equal times") {
  const store_fixture on(each_backend());
  fill_catalog(on);
  const auto listed = [&](const upload_filter& filter) {
    return ids_of_pages(
        [&](const std::string& cursor) { return catalog(*on.database).list(filter, cursor, 2); });
  };
  CHECK(listed({}) == "Ad|cb|e");
  CHECK(listed({.tenant = "acme"}) == "Ad|ce");
  CHECK(listed({.tenant = std::string("acme\0", 5)}).empty());
  CHECK(listed({.state = upload_state::ready}) == "de");
  CHECK(listed({.tenant = "acme", .state = upload_state::publishing}) == "A");
  CHECK(listed({.created_from = timestamp{duration{2}},
                .created_before = timestamp{duration{3}}}) == "dc|b");
  CHECK(listed({.search = "rePORT"}) == "ce");
  CHECK(listed({.search = "報告"}) == "c");
  CHECK(listed({.search = "b2"}) == "db");
  CHECK(listed({.search = "A1"}) == "A");
  for (const char* literal : {"%", "_", "!"}) CHECK(listed({.search = literal}) == "b");
  CHECK(listed({.search = "'"}) == "A");
  CHECK(listed({.search = "\xff"}).empty());
  const std::string whole_id(32, 'f');
  REQUIRE(on.apply(creation_of(whole_id, 1)));
  CHECK(listed({.search = whole_id}) == "f");
  CHECK(listed({.tenant = "other", .search = whole_id}).empty());
  for (const char* cursor : {"zz", "31", "3120", "312027"})
    CHECK(failure_of([&] { catalog(*on.database).list({}, cursor, 2); }) == errc::invalid_request);
}

TEST_CASE("the scan, the recovery queue and the counts agree with the rows") {
  const store_fixture on(each_backend());
  const catalog all(*on.database);
  CHECK(all.counts().by_state.empty());
  fill_catalog(on);
  CHECK(ids_of_pages([&](const std::string& cursor) { return all.scan(cursor, 3); }) == "Abc|de");
  CHECK(ids_of_pages([&](const std::string& cursor) { return all.recovery_queue(cursor, 1); }) ==
        "A|b");
  REQUIRE(on.apply(termination_of("c3")));
  const upload_counts counts = all.counts();
  CHECK(counts.by_state == std::map<upload_state, std::uint64_t>{{upload_state::publishing, 2},
                                                                 {upload_state::ready, 2},
                                                                 {upload_state::cancelled, 1}});
  CHECK(counts.used == usage{.bytes = 50, .open_uploads = 2});
  CHECK(counts.queued == 2);
  CHECK(counts.parked == 1);
  CHECK(counts.queue_age > std::chrono::days{1});
}

TEST_CASE("a tenant's counters are compared with its rows") {
  const store_fixture on(each_backend());
  fill_catalog(on);
  REQUIRE(on.outcomes({advance_of("c3", 4), termination_of("d4"), purge_of("d4")}) == "ok ok ok");
  CHECK(catalog(*on.database).usage_mismatches().empty());
  sql::execute(*on.database, {"DELETE FROM berth_upload_rows WHERE id = 'c3'"});
  sql::execute(*on.database, {"DELETE FROM berth_tenants WHERE name = 'other'"});
  const std::vector<usage_mismatch> found = catalog(*on.database).usage_mismatches();
  REQUIRE(found.size() == 2);
  CHECK(found.at(0).excess == usage{.bytes = 10, .open_uploads = 1, .pending_bytes = 6});
  CHECK(found.at(1).tenant == "other");
  CHECK(found.at(1).excess == usage{.bytes = -10, .open_uploads = -1});
}

TEST_CASE("background scans and listings each use their index, and sort nothing") {
  const store_fixture on(backend::sqlite);
  plan_recorder recorder(*on.database);
  const auto store = make_sql_store(recorder);
  const catalog all(recorder);
  const auto uses = [&](const std::string& index, const std::function<void()>& query) {
    recorder.plans.clear();
    query();
    CAPTURE(index, recorder.plans);
    CHECK(recorder.plans.contains("upload_rows USING INDEX " + index));
    CHECK(!recorder.plans.contains("FOR ORDER BY"));
  };
  uses("berth_uploads_for_recovery", [&] { store->due(duty::recovery, {}, 9); });
  uses("berth_uploads_for_cleanup", [&] { store->due(duty::cleanup, {}, 9); });
  uses("berth_uploads_by_time", [&] { all.list({}, "", 9); });
  uses("berth_uploads_by_tenant", [&] { all.list({.tenant = "acme"}, "", 9); });
  uses("berth_uploads_by_state", [&] { all.list({.state = upload_state::lost}, "", 9); });
  uses("berth_uploads_by_state",
       [&] { all.list({.tenant = "acme", .state = upload_state::lost}, "", 9); });
  uses("berth_uploads_queued", [&] { all.recovery_queue("", 9); });
  uses("berth_uploads_queued", [&] { all.counts(); });
  uses("sqlite_autoindex_berth_upload_rows_1", [&] { all.scan("", 9); });
}

}  // namespace berth::testing
