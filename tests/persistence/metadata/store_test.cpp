#include <atomic>

#include "persistence/metadata/record.hpp"
#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {
namespace {

std::string every_byte() {
  std::string bytes = "%41 ' \" \\ $1 ";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  return bytes;
}

void fill_every_field(upload& row) {
  const std::string odd = every_byte();
  row.tenant = "O'Neil \\ $1 數據";
  row.kind = upload_kind::concatenation;
  row.owner = "Zoë";
  row.path = "a/'ü'";
  row.predates_owners = row.content_missing = true;
  row.metadata = upload_metadata::parse("z YQ,empty,a w7w=").value();
  row.metadata.set("filename", odd);
  row.stated_metadata_digest = odd + "0";
  row.parts = {id_named("p1"), id_named("p+2")};
  row.concat_header = odd + "1";
  row.allowed = {.grant_id = odd + "2", .max_size = UINT64_MAX, .types = {"image/*", ""}};
  row.idempotency_key = std::string(9000, 'k') + odd;
  row.origin = odd + "3";
  row.state = upload_state::publishing;
  row.outcome = {.code = errc::digest_mismatch, .reason = odd + "4"};
  row.token = fencing_token{7};
  row.lease_until = timestamp{duration{11}};
  row.reserved = 12;
  row.offset = 13;
  row.staged = {.segments = {{fencing_token{1}, 5, true}, {fencing_token{3}, 8, false}},
                .seals = 14,
                .store_state = odd + "5"};
  row.digest_state = odd + "6";
  row.client_digest = odd + "7";
  row.digest = odd + "8";
  row.approved_source = {.token = fencing_token{6}, .length = 15, .store_state = odd + "9"};
  row.pins = 16;
  row.pinned_until = timestamp{duration{17}};
  row.recovery = {
      .since = timestamp{duration{18}}, .attempts = 19, .parked = true, .last_error = odd};
  row.purged = true;
  row.updated_at = timestamp{duration{20}};
  row.history.add(row.created_at, "note", odd);
}

std::string ids_in(const std::vector<snapshot>& rows) {
  std::string ids;
  for (const snapshot& row : rows) ids += row->id.text();
  return ids;
}

}  // namespace

TEST_CASE("every field of a row comes back as it was stored, whatever bytes it holds") {
  const store_fixture on(each_backend());
  const snapshot full = on.apply(creation_of("full", 21, fill_every_field)).value();
  const snapshot bare = on.apply(creation_of("bare", std::nullopt)).value();
  CHECK(*on.store->find(full->id) == *full);
  CHECK(*on.store->find(bare->id) == *bare);
  CHECK(on.store->find(id_named("FULL")) == nullptr);

  const auto named = [](upload& row) {
    row.metadata = upload_metadata({{"z", "ü\n"}, {"a", std::string("\0", 1)}, {"m", "\xff"}});
  };
  const snapshot canonical = on.apply(creation_of("named", 1, named)).value();
  CHECK(*on.store->find(canonical->id) == *canonical);
}

TEST_CASE("changes to one upload in one batch build on each other") {
  const store_fixture on(each_backend());
  const std::vector<change> changes{creation_of("a", 10), advance_of("a", 4), advance_of("a", 7)};
  const std::vector<result<snapshot>> rows = on.store->apply(changes, {});
  CHECK(rows.at(0).value()->offset == 0);
  CHECK(rows.at(1).value()->offset == 4);
  CHECK(*on.store->find(id_named("a")) == *rows.at(2).value());
  CHECK(on.used() == usage{.bytes = 10, .open_uploads = 1, .pending_bytes = 3});
}

TEST_CASE("a refused change leaves no trace, and the rest of its batch commits") {
  const store_fixture on(each_backend());
  const change half_done = edit_of("a", [](upload& row) {
    row.offset = 9;
    fail(errc::stale_token, "no");
  });
  CHECK(on.outcomes({creation_of("a", 10), half_done, creation_of("a", 99), advance_of("none", 1),
                     edit_of("a", [](upload& row) { row.tenant = "other"; }),
                     creation_of("b", 1, [](upload& row) { row.tenant = "\xff"; }),
                     creation_of("c", 5)}) ==
        "ok stale-token duplicate not-found internal invalid-request ok");
  CHECK(on.store->find(id_named("a"))->offset == 0);
  CHECK(on.used().bytes == 15);
  CHECK(on.outcomes({creation_of("a", 1)}) == "duplicate");
}

TEST_CASE("a damaged row refuses its own changes and no others") {
  const store_fixture on(each_backend());
  REQUIRE(on.outcomes({creation_of("a", 10), creation_of("b", 10)}) == "ok ok");
  sql::execute(*on.database, {"UPDATE berth_upload_rows SET progress = '%4' WHERE id = 'a'"});
  CHECK(on.outcomes({advance_of("a", 1), advance_of("b", 1)}) == "internal ok");
}

TEST_CASE("damaged rows that are due do not hide those behind them") {
  const store_fixture on(each_backend());
  for (const char* id : {"a", "b", "c", "d", "e"}) REQUIRE(on.apply(creation_of(id, 10)));
  sql::execute(*on.database, {"UPDATE berth_upload_rows SET cleanup_due_at = 2"});
  sql::execute(*on.database,
               {"UPDATE berth_upload_rows SET progress = '%4', cleanup_due_at = 1 WHERE id < 'c'"});
  CHECK(on.store->due(duty::cleanup, {}, 2).size() == 2);
  CHECK(on.store->due(duty::cleanup, {}, 4).size() == 3);
}

TEST_CASE("a transaction that throws changes nothing") {
  const store_fixture on(each_backend());
  REQUIRE(on.apply(creation_of("a", 10)));
  const auto delete_and_throw = [](sql::connection& link) {
    link.run({"DELETE FROM berth_upload_rows"});
    fail(errc::refused, "no");
  };
  CHECK(failure_of([&] { on.database->write(delete_and_throw); }) == errc::refused);
  CHECK(on.outcomes({advance_of("a", 1)}) == "ok");
}

TEST_CASE("C3: the UPDATE itself refuses a token that is not the stored one") {
  const store_fixture on(each_backend());
  const snapshot stale = on.apply(creation_of("a", 10)).value();
  REQUIRE(on.apply(edit_of("a", [](upload& row) { row.token = next(row.token); })));
  upload written = *stale;
  written.offset = 5;
  CHECK(failure_of([&] { sql::execute(*on.database, update_upload(*stale, written)); }) ==
        errc::unavailable);
  CHECK(on.store->find(stale->id)->offset == 0);
}

TEST_CASE("C3: concurrent takeovers each get a token of their own") {
  const store_fixture on(each_real_backend());
  REQUIRE(on.outcomes({creation_of("a", 10), creation_of("b", 10)}) == "ok ok");
  const row_edit raise = [](upload& row) { row.token = next(row.token); };
  run_together(4, [&](int thread) {
    for (int i = 0; i < 10; ++i)
      on.outcomes({edit_of(thread % 2 == 0 ? "a" : "b", raise),
                   edit_of(thread % 2 == 0 ? "b" : "a", raise)});
  });
  CHECK(number_of(on.store->find(id_named("a"))->token) == 41);
  CHECK(number_of(on.store->find(id_named("b"))->token) == 41);
}

TEST_CASE("a repeated idempotency key gives the first upload until that is purged") {
  const store_fixture on(each_backend());
  const auto keyed = [](const std::string& id, const std::string& tenant = "acme") {
    return creation_of(id, 10, [=](upload& row) {
      row.idempotency_key = "key";
      row.tenant = tenant;
    });
  };
  const std::vector<change> together{keyed("a"), advance_of("a", 3), keyed("b"),
                                     keyed("c", "other")};
  const std::vector<result<snapshot>> rows = on.store->apply(together, {});
  CHECK(*rows.at(2).value() == *rows.at(1).value());
  CHECK(rows.at(3).value()->id.text() == "c");
  CHECK(on.apply(keyed("d"), 0).value()->id.text() == "a");
  CHECK(on.used().bytes == 10);

  REQUIRE(on.outcomes({termination_of("a"), purge_of("a"), keyed("0")}) == "ok ok ok");
  CHECK(on.apply(keyed("e")).value()->id.text() == "0");
}

TEST_CASE("of concurrent creations with one id or one idempotency key, one makes the upload") {
  const store_fixture on(each_real_backend());
  std::atomic<int> duplicates = 0;
  run_together(6, [&](int thread) {
    const std::string own = "t" + std::to_string(thread);
    duplicates += on.apply(creation_of("same", 1, [&](upload& row) { row.tenant = own; }))
                      .is(errc::duplicate);
    on.apply(creation_of(own, 1, [](upload& row) { row.idempotency_key = "key"; })).value();
  });
  CHECK(duplicates == 5);
  CHECK(on.number("SELECT COUNT(*) FROM berth_upload_rows") == 2);
}

TEST_CASE("what is due comes earliest first, and only for its duty") {
  const store_fixture on(each_backend());
  const auto expiring = [](const std::string& id, int minutes) {
    return creation_of(id, 10, [=](upload& row) {
      row.expires_at = row.created_at + std::chrono::minutes{minutes};
    });
  };
  REQUIRE(on.outcomes({expiring("a", -1), expiring("b", -2), expiring("c", 30),
                       creation_of("d", 0, [](upload& row) { row.lease_until = {}; }),
                       creation_of("e", 0, [](upload& row) {
                         row.state = upload_state::ready;
                       })}) == "ok ok ok ok ok");
  CHECK(ids_in(on.store->due(duty::cleanup, {}, 10)) == "ba");
  CHECK(ids_in(on.store->due(duty::cleanup, {}, 1)) == "b");
  const std::string tenant = on.store->find(id_named("a"))->tenant;
  CHECK(on.store->due(duty::cleanup, {}, 10, {"other", tenant}).empty());
  CHECK(ids_in(on.store->due(duty::cleanup, {}, 10, {tenant + "2", "2" + tenant})) == "ba");
  CHECK(ids_in(on.store->due(duty::cleanup, std::chrono::days{99}, 10)) == "bacd");
  CHECK(ids_in(on.store->due(duty::recovery, {}, 10)) == "d");
  REQUIRE(on.apply(edit_of("d", [](upload& row) { row.recovery = {.parked = true}; })));
  CHECK(on.store->due(duty::recovery, std::chrono::days{99}, 10).empty());
}

TEST_CASE("only purged rows are forgotten") {
  const store_fixture on(each_backend());
  REQUIRE(on.outcomes({creation_of("a", 1), creation_of("b", 1), termination_of("a"),
                       termination_of("b"), purge_of("a")}) == "ok ok ok ok ok");
  on.store->forget(std::vector{id_named("a"), id_named("b"), id_named("a"), id_named("none")});
  CHECK(on.store->find(id_named("a")) == nullptr);
  CHECK(on.store->find(id_named("b")) != nullptr);
  CHECK(on.number("SELECT uploads FROM berth_state_counts WHERE state = 'CANCELLED'") == 1);
}

}  // namespace berth::testing
