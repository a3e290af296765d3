#include <list>
#include <utility>

#include "content_fixture.hpp"
#include "persistence/content/filesystem/filesystem_store.hpp"

namespace berth::testing {
namespace {

disk_interceptor botch_once(disk_call wanted) {
  return [wanted, done = false](disk_call call, const std::string&) mutable {
    return call == wanted && !std::exchange(done, true) ? disk_fate::botched : disk_fate::succeeds;
  };
}

}  // namespace

TEST_CASE("C10: what a batch committed survives a power cut") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 10);
  file.write("hello");
  file.flush(after_flush::checkpoint);
  fixture.disk.cut_power(unsynced_work::dropped);
  CHECK(fixture.disk.files().at("/store/staging/a.1") == "hello");

  file.acquire();
  file.append("world");
  file.approve();
  fixture.disk.cut_power(unsynced_work::dropped);
  file.publish();
  fixture.disk.cut_power(unsynced_work::dropped);
  CHECK(fixture.disk.files().at("/store/published/a") == "helloworld");

  file.terminate();
  fixture.disk.cut_power(unsynced_work::dropped);
  CHECK(fixture.disk.files().size() == 1);
  CHECK(fixture.store->store_id() == "the-store");
}

TEST_CASE("C14: the last reader of a deleted file does not close at once") {
  content_fixture fixture(storage_kind::disk);
  driven_upload file(*fixture.store, "a", mebibyte);
  file.append(sample_bytes(mebibyte));
  file.approve();
  file.publish();
  const auto reader = fixture.store->read_published(file.row);
  file.terminate();
  CHECK_FALSE(reader->closes_at_once());
}

TEST_CASE("a batch syncs each file, and each directory once") {
  content_fixture fixture(storage_kind::simulated);
  std::list<driven_upload> files;
  for (int i = 0; i < 20; ++i) files.emplace_back(*fixture.store, std::to_string(i), 1).write("x");
  std::map<disk_call, int> calls;
  fixture.faults = [&](disk_call call, const std::string&) {
    ++calls[call];
    return disk_fate::succeeds;
  };
  in_batch(*fixture.store, [&](content_batch& batch) {
    for (const driven_upload& file : files)
      CHECK(file.writer->flush(batch, after_flush::finish).whole);
  });
  CHECK(calls[disk_call::sync] == 20);
  CHECK(calls[disk_call::sync_directory] == 1);
  CHECK(calls[disk_call::read] == 0);
}

TEST_CASE("C10: what a failed sync covered does not count, whatever a second one says") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 10);
  file.write("hello");
  fixture.faults = botch_once(GENERATE(disk_call::sync, disk_call::sync_directory));
  CHECK(error_from([&] { file.flush(after_flush::release); }).code == errc::unavailable);
  CHECK(error_from([&] { file.flush(after_flush::release); }).code == errc::unavailable);
  CHECK(error_from([&] { file.undo(); }).code == errc::unavailable);
  file.acquire();
  file.append("0123456789");
  CHECK(file.finish() == "0123456789");
}

TEST_CASE("C10: a failed directory sync also voids the new names of other batches") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload first(*fixture.store, "first", 10);
  driven_upload second(*fixture.store, "second", 10);
  fixture.faults = botch_once(disk_call::sync_directory);
  CHECK(error_from([&] { first.append("hello"); }).code == errc::unavailable);
  CHECK(error_from([&] { second.append("hello"); }).code == errc::unavailable);
}

TEST_CASE("a writer releases cleanly on a full disk, and the upload resumes when there is room") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 1005);
  file.append("hello");
  file.acquire();
  fixture.disk.set_capacity(fixture.disk.used() + 100);
  CHECK(error_from([&] { file.write(sample_bytes(1000)); }).code == errc::no_space);
  CHECK(error_from([&] { file.flush(after_flush::release); }).code == errc::unavailable);
  file.undo();
  file.flush(after_flush::release);
  fixture.disk.set_capacity(mebibyte);
  file.append(sample_bytes(1000));
  CHECK(file.whole);
  CHECK(file.finish() == "hello" + sample_bytes(1000));
}

TEST_CASE("C4: a file that changes after its writer was opened is left as found") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 10);
  file.append("hello");
  file.acquire();
  SECTION("longer") {
    fixture.overwrite("staging/a.1", "hello!");
  }
  SECTION("shorter") {
    fixture.overwrite("staging/a.1", "hell");
  }
  SECTION("removed") {
    fixture.disk.erase("/store/staging/a.1");
  }
  const auto before = fixture.disk.files();
  CHECK(error_from([&] { file.write("world"); }).code == errc::content_conflict);
  file.undo();
  CHECK(error_from([&] { file.flush(after_flush::release); }).code == errc::content_conflict);
  CHECK(fixture.disk.files() == before);
}

TEST_CASE(
    "a file whose time changed between writers is read back, and accepted if it is the same") {
  content_fixture fixture(GENERATE(storage_kind::disk, storage_kind::simulated));
  driven_upload file(*fixture.store, "a", 10);
  file.append("hello");
  fixture.overwrite("staging/a.1", "hello");
  file.append("wor");
  file.append("ld");
  CHECK(file.approve() == sha256("helloworld"));
}

TEST_CASE("C11: a source that changes after its approval is not published") {
  content_fixture fixture(GENERATE(storage_kind::disk, storage_kind::simulated));
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  file.approve();
  fixture.overwrite("staging/a.1", "jello");
  CHECK(error_from([&] { file.publish(); }).code == errc::content_conflict);
  fixture.overwrite("staging/a.1", "hello");
  file.publish();
  CHECK(fixture.published().size() == 1);
}

TEST_CASE("C14: a shared batch neither hashes a source again nor removes a file") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 10);
  file.write("hello");
  file.flush(after_flush::checkpoint);
  file.acquire();
  file.append("world");
  file.approve();
  const bool is_touched = GENERATE(false, true);
  if (is_touched) fixture.overwrite("staging/a.2-whole", "helloworld");
  fixture.faults = [](disk_call call, const std::string&) {
    CHECK(call != disk_call::read);
    CHECK(call != disk_call::remove);
    return disk_fate::succeeds;
  };
  in_batch(*fixture.store,
           [&](content_batch& batch) { CHECK(batch.publish_if_quick(file.row) == !is_touched); });
  CHECK(fixture.published().empty() == is_touched);
}

TEST_CASE("C12: what a crash leaves in the trash is removed by the next attempt, or by the sweep") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  file.finish();
  // The SHA-256 of "a" begins with c.
  const std::string binned = "/store/trash/c/a.0";
  fixture.faults = [&](disk_call, const std::string&) {
    return fixture.disk.visible(binned) != nullptr ? disk_fate::refused : disk_fate::succeeds;
  };
  CHECK(error_from([&] { file.terminate(); }).code == errc::unavailable);
  fixture.faults = {};
  fixture.disk.cut_power(unsynced_work::kept);
  REQUIRE(fixture.disk.visible(binned) != nullptr);
  const std::unique_ptr<content_store> other = fixture.open_again();
  SECTION("the next attempt") {
    in_batch(*other, [&](content_batch& batch) { batch.remove(file.row); });
    fixture.disk.cut_power(unsynced_work::dropped);
  }
  SECTION("the sweep") {
    REQUIRE(fixture.staged().size() == 1);
    CHECK(fixture.staged().front().id == file.row.id);
    other->discard(fixture.staged().front());
  }
  CHECK(fixture.disk.files().size() == 1);
}

TEST_CASE("a file that cannot be moved to the trash is removed where it is") {
  content_fixture fixture(storage_kind::simulated);
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  file.finish();
  fixture.faults = [fate = GENERATE(disk_fate::refused, disk_fate::botched)](disk_call call,
                                                                             const std::string&) {
    return call == disk_call::move_to_trash ? fate : disk_fate::succeeds;
  };
  file.terminate();
  fixture.disk.cut_power(unsynced_work::dropped);
  CHECK(fixture.disk.files().size() == 1);
}

TEST_CASE("room is what is available, less what is kept free and what an assembly waits for") {
  content_fixture fixture(storage_kind::simulated);
  const auto store = make_filesystem_store(fixture.disk.mount(), "/store", 0);
  driven_upload file(*store, "a", 1000);
  file.write(sample_bytes(600));
  file.flush(after_flush::checkpoint);
  file.acquire();
  file.append(sample_bytes(400));
  const std::uint64_t used = fixture.disk.used();
  fixture.disk.set_capacity(used + 900);
  CHECK(store->room() == 900);
  CHECK(fixture.store->room() == 900 - ((used + 900) / 20));
  CHECK(error_from([&] { file.approve(); }).code == errc::no_space);
  fixture.disk.set_capacity(used + 1100);
  CHECK(store->room() == 100);
  file.terminate();
  CHECK(store->room() == 2100);
}

TEST_CASE("a missing mount is no new store, and nothing is made in its place") {
  const content_scratch directory;
  const auto store = open_content_store(directory.path() / "mount");
  CHECK(store->store_id().empty());
  CHECK(error_from([&] { driven_upload(*store, "a", 1); }).code == errc::wrong_store);
  CHECK(is_empty(directory.path()));
  directory.write("mount/store-id", "the-store\r\n");
  CHECK(store->store_id() == "the-store");
  driven_upload(*store, "a", 1).append("x");
  rename(directory.path() / "mount", directory.path() / "unmounted");
  CHECK(store->store_id().empty());
}

TEST_CASE("listings come in bounded batches, and stop when told") {
  content_fixture fixture(storage_kind::disk);
  for (int i = 0; i < 1300; ++i)
    fixture.directory.write("store/published/" + std::to_string(i), "");
  CHECK(fixture.published().size() == 1300);
  std::size_t seen = 0;
  fixture.store->list_published([&](std::span<const std::string> names) {
    seen += names.size();
    return false;
  });
  CHECK(seen == 512);
}

TEST_CASE("a write may have more chunks than one system call takes") {
  content_fixture fixture(storage_kind::disk);
  const std::string content = sample_bytes(6000);
  std::vector<bytes> chunks(2000);
  for (std::size_t i = 0; i < chunks.size(); ++i)
    chunks[i].view = std::string_view(content).substr(3 * i, 3);
  const std::unique_ptr<open_directory> root = posix_file_system()->open(fixture.location);
  root->create("file")->write(0, chunks);
  std::string found(7000, '\0');
  found.resize(root->open("file", open_mode::read)->read(0, found));
  CHECK(found == content);
}

}  // namespace berth::testing
