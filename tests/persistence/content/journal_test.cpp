#include "content_fixture.hpp"

namespace berth::testing {
namespace {

/// A small upload that is finished, and is durable only in the journal.
struct journal_fixture : content_fixture {
  journal_fixture() : content_fixture(storage_kind::simulated) {
    store->open_journal(find);
    file.emplace(*store, "a", 5);
    file->append("hello");
    file->approve();
  }

  void restart_after(unsynced_work fate) {
    disk.cut_power(fate);
    open_again()->open_journal(find);
    disk.cut_power(unsynced_work::dropped);
  }

  bool is_journal_empty() const { return disk.paths_in("/store/journal/").empty(); }

  std::optional<driven_upload> file;
  const row_finder find = [this](const upload_id&) { return std::make_shared<upload>(file->row); };
};

}  // namespace

TEST_CASE_METHOD(journal_fixture, "C10: a start restores a small file from the journal") {
  const bool is_published = GENERATE(false, true);
  if (is_published) file->publish();
  const std::string path = is_published ? "/store/published/a" : "/store/staging/a.1";
  REQUIRE(disk.durable(path) == nullptr);
  restart_after(GENERATE(unsynced_work::dropped, unsynced_work::torn, unsynced_work::kept));
  CHECK(disk.files().at(path) == "hello");
  CHECK(is_journal_empty());
}

TEST_CASE_METHOD(journal_fixture, "C10: a trim leaves the file durable by itself") {
  const bool publishes_first = GENERATE(false, true);
  if (publishes_first) file->publish();
  REQUIRE(store->needs_trim());
  store->trim_journal(find);
  CHECK_FALSE(store->needs_trim());
  if (!publishes_first) file->publish();
  disk.cut_power(unsynced_work::dropped);
  CHECK(disk.files().at("/store/published/a") == "hello");
  CHECK(is_journal_empty());
}

TEST_CASE_METHOD(journal_fixture, "C12: an upload that is deleted before the trim stays deleted") {
  file->publish();
  file->terminate();
  restart_after(unsynced_work::dropped);
  CHECK(disk.files().size() == 1);
}

TEST_CASE_METHOD(journal_fixture,
                 "C11: a file that a failed trim covered is not served until it is rewritten") {
  file->publish();
  faults = [](disk_call call, const std::string&) {
    return call == disk_call::sync_file_system ? disk_fate::botched : disk_fate::succeeds;
  };
  CHECK(error_from([&] { store->trim_journal(find); }).code == errc::unavailable);
  faults = nullptr;
  // The kernel drops the bytes that it could not write.
  disk.overwrite("/store/published/a", std::string(5, '\0'));
  CHECK(error_from([&] { store->read_published(file->row); }).code == errc::unavailable);
  store->trim_journal(find);
  CHECK(read_whole(*store->read_published(file->row)) == "hello");
  disk.cut_power(unsynced_work::dropped);
  CHECK(disk.files().at("/store/published/a") == "hello");
}

TEST_CASE_METHOD(journal_fixture, "another file in place of a missing one is no storage failure") {
  file->publish();
  disk.overwrite("/store/published/a", "HELLO");
  REQUIRE(error_from([&] { store->read_published(file->row); }).code == errc::unavailable);
  file->row.content_missing = true;
  CHECK(read_whole(*store->read_published(file->row)) == "HELLO");
}

TEST_CASE_METHOD(journal_fixture, "C10: a file that the journal cannot take is synced by itself") {
  faults = [](disk_call call, const std::string& path) {
    return call == disk_call::write && path.contains("journal") ? disk_fate::botched
                                                                : disk_fate::succeeds;
  };
  driven_upload other(*store, "b", 5);
  other.append("world");
  disk.cut_power(unsynced_work::dropped);
  CHECK(disk.files().at("/store/staging/b.1") == "world");
}

TEST_CASE_METHOD(journal_fixture,
                 "C11: a replay leaves someone else's file under the public name") {
  disk.overwrite("/store/published/b", "theirs");
  file.emplace(*store, "b", 5);
  file->append("world");
  file->approve();
  restart_after(unsynced_work::dropped);
  CHECK(disk.files().at("/store/published/b") == "theirs");
  CHECK(disk.files().at("/store/staging/b.1") == "world");
}

TEST_CASE_METHOD(journal_fixture,
                 "a start passes an intact file that it cannot write, and a foreign name") {
  file->publish();
  disk.overwrite("/store/journal/lost+found", "theirs");
  faults = [](disk_call call, const std::string&) {
    return call == disk_call::write ? disk_fate::refused : disk_fate::succeeds;
  };
  open_again()->open_journal(find);
  disk.cut_power(unsynced_work::dropped);
  CHECK(disk.files().at("/store/published/a") == "hello");
  CHECK(disk.paths_in("/store/journal/") == std::vector<std::string>{"/store/journal/lost+found"});
}

TEST_CASE_METHOD(journal_fixture, "a replay keeps the bytes of an upload whose row is damaged") {
  disk.cut_power(unsynced_work::dropped);
  open_again()->open_journal(
      [](const upload_id&) -> snapshot { fail(errc::internal, "Damaged."); });
  CHECK(disk.files().at("/store/staging/a.1") == "hello");
}

TEST_CASE_METHOD(journal_fixture,
                 "C10: a file with bytes from an earlier request is synced by itself") {
  driven_upload other(*store, "b", 10);
  other.append("hello");
  other.append("world");
  disk.cut_power(unsynced_work::dropped);
  CHECK(disk.files().at("/store/staging/b.1") == "helloworld");
}

}  // namespace berth::testing
