// What every content store promises. Large contents are compared inside parentheses, so that a
// failure does not print them.

#include <algorithm>

#include "base/result.hpp"
#include "content_fixture.hpp"
#include "messages/lifecycle.hpp"

namespace berth::testing {

TEST_CASE("C11: what one request wrote is published, and nothing stays staged") {
  content_fixture fixture(each_storage());
  const std::string content = sample_bytes(GENERATE(0U, 1U, 70'000U, 14U << 20));
  driven_upload file(*fixture.store, "a.b+c~", content.size());
  file.append(content);
  CHECK(fixture.published().empty());
  CHECK(file.approve().empty());
  CHECK(fixture.published().empty());
  file.publish();
  CHECK((read_whole(*fixture.store->read_published(file.row)) == content));
  CHECK(fixture.published() == std::vector<std::string>{"a.b+c~"});
  CHECK(fixture.staged().empty());
}

TEST_CASE("a writer and a batch work behind wrappers that only forward") {
  struct wrapped_writer final : content_writer {
    void write(std::span<const bytes> chunks) override { inner->write(chunks); }
    void undo() override { inner->undo(); }
    flushed flush(content_batch& batch, after_flush next) override {
      return inner->flush(batch, next);
    }
    content_ptr<content_writer> inner;
  };
  struct wrapped_batch final : content_batch {
    void defer(const deferred_sync& work) override { inner->defer(work); }
    void publish(const upload& row) override { inner->publish(row); }
    void confirm(const upload& row) override { inner->confirm(row); }
    void remove(const upload& row) override { inner->remove(row); }
    void remove_leftovers(const upload& row) override { inner->remove_leftovers(row); }
    void commit() override { inner->commit(); }
    std::unique_ptr<content_batch> inner;
  };
  content_fixture fixture(each_storage());
  driven_upload file(*fixture.store, "a", 10);
  auto writer = make_content_ptr<wrapped_writer>();
  writer->inner = std::move(file.writer);
  file.writer = std::move(writer);
  file.write("hello");
  wrapped_batch batch;
  batch.inner = fixture.store->begin();
  CHECK(file.writer->flush(batch, after_flush::checkpoint).staged.segments.at(0).length == 5);
  batch.commit();
  fixture.disk.cut_power(unsynced_work::dropped);
  if (fixture.kind == storage_kind::simulated) {
    CHECK(fixture.disk.files().at("/store/staging/a.1") == "hello");
  } else {
    file.append("world");
    CHECK(file.finish() == "helloworld");
  }
}

TEST_CASE("requests of any size continue one another") {
  content_fixture fixture(each_storage());
  const std::vector<std::size_t> sizes{1, 0, 3 * mebibyte, 2, 3 * mebibyte, 5 * mebibyte, 100, 7};
  const std::string content = sample_bytes((11 * mebibyte) + 110);
  driven_upload file(*fixture.store, "a", content.size());
  for (const std::size_t size : sizes) {
    file.append(std::string_view(content).substr(file.row.offset, size));
    fixture.store->check_staged(file.row);
  }
  CHECK(fixture.holds_only(file.row));
  CHECK((file.finish() == content));
  CHECK(fixture.holds_only(file.row));
}

TEST_CASE("an empty request closes an upload of deferred length") {
  content_fixture fixture(each_storage());
  const std::string content = sample_bytes(GENERATE(5U, 5U << 20));
  driven_upload file(*fixture.store, "a", std::nullopt);
  file.append(content);
  file.acquire();
  file.flush(after_flush::finish);
  CHECK((file.finish() == content));
}

TEST_CASE("C3: a stale writer reaches nothing that counts, even after the publish") {
  content_fixture fixture(each_storage());
  const std::size_t step = GENERATE(10U, 5U << 20);
  const std::string content = sample_bytes((2 * step) + 3);
  const auto meddle = [&](content_writer& stale) {
    (void)catch_failure([&] {
      write_text(stale, sample_bytes(step, 2));
      in_batch(*fixture.store,
               [&](content_batch& batch) { stale.flush(batch, after_flush::checkpoint); });
    });
  };
  driven_upload file(*fixture.store, "a", content.size());
  file.write(std::string_view(content).substr(0, step));
  file.flush(after_flush::checkpoint);
  file.write("never committed");
  const content_ptr<content_writer> first = file.acquire();
  const content_ptr<content_writer> second = file.acquire();
  file.append(std::string_view(content).substr(step, step));
  meddle(*first);
  meddle(*second);
  file.append(std::string_view(content).substr(2 * step));
  file.approve();
  meddle(*first);
  file.publish();
  meddle(*second);
  CHECK((read_whole(*fixture.store->read_published(file.row)) == content));
}

TEST_CASE("an undo drops the bytes since the last flush") {
  content_fixture fixture(each_storage());
  const std::string kept = sample_bytes(GENERATE(0U, 9U, 5U << 20));
  driven_upload file(*fixture.store, "a", kept.size() + 3);
  file.write(kept);
  file.flush(after_flush::checkpoint);
  file.write(sample_bytes(kept.empty() ? 100 : 14 * mebibyte, 2));
  file.undo();
  file.flush(after_flush::release);
  fixture.store->check_staged(file.row);
  CHECK(fixture.holds_only(file.row));
  file.append("end");
  CHECK((file.finish() == kept + "end"));
}

TEST_CASE("C4: staged content of another length stops the next writer") {
  content_fixture fixture(each_storage());
  driven_upload file(*fixture.store, "a", 10);
  file.append("hello");
  const staged_name name = fixture.staged().at(0);
  SECTION("shorter") {
    fixture.overwrite(name, "hell");
  }
  SECTION("longer") {
    fixture.overwrite(name, "hello!");
  }
  SECTION("missing") {
    fixture.store->discard(name);
  }
  CHECK(error_from([&] { fixture.store->check_staged(file.row); }).code == errc::content_conflict);
  CHECK(error_from([&] { file.acquire(); }).code == errc::content_conflict);
}

TEST_CASE("C5: staged bytes that were changed in place are never approved") {
  content_fixture fixture(each_storage());
  driven_upload file(*fixture.store, "a", 10);
  file.append("hello");
  fixture.overwrite(fixture.staged().at(0), "jello");
  const auto go_on = [&] {
    file.append("world");
    file.approve();
  };
  CHECK(error_from(go_on).code == errc::content_conflict);
}

TEST_CASE("C6: checks can read the source before it is published") {
  content_fixture fixture(each_storage());
  const std::string content = sample_bytes(GENERATE(0U, 100U, 6U << 20));
  driven_upload file(*fixture.store, "a", content.size() + 2);
  file.row.allowed.types = {"image/*"};
  file.acquire();
  file.append(content);
  file.append("..");
  file.approve();
  CHECK((read_whole(*fixture.store->read_source(file.row)) == content + ".."));
  CHECK(fixture.published().empty());
}

TEST_CASE("a concatenation is its parts in order, and leaves them as they are") {
  content_fixture fixture(each_storage());
  std::vector<snapshot> parts;
  std::string content;
  for (const std::size_t size : {std::size_t{3}, 6 * mebibyte, std::size_t{0}}) {
    driven_upload part(*fixture.store, "part" + std::to_string(size), size, upload_kind::part);
    part.append(sample_bytes(size, size));
    parts.push_back(part.hold());
    content += sample_bytes(size, size);
  }
  parts.push_back(parts.front());
  content += sample_bytes(3, 3);
  for (const char* id : {"first", "second"}) {
    driven_upload whole(*fixture.store, id, content.size(), upload_kind::concatenation);
    CHECK((whole.finish(parts) == content));
    CHECK(whole.row.digest == sha256(content));
  }
  for (const snapshot& part : parts) fixture.store->check_staged(*part);
  for (const staged_name& name : fixture.staged()) CHECK(name.id.text().starts_with("part"));
}

TEST_CASE("a concatenation refuses a part that was changed in place") {
  content_fixture fixture(each_storage());
  driven_upload part(*fixture.store, "part", 5, upload_kind::part);
  part.append("hello");
  fixture.overwrite(fixture.staged().at(0), "jello");
  driven_upload whole(*fixture.store, "whole", 5, upload_kind::concatenation);
  CHECK(error_from([&] { whole.approve({part.hold()}); }).code == errc::content_conflict);
  CHECK(fixture.staged().size() == 1);
}

TEST_CASE("C11: a publish never replaces what has the name") {
  content_fixture fixture(each_storage());
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  file.approve();
  fixture.overwrite("published/a", "other");
  CHECK(error_from([&] { file.publish(); }).code == errc::content_conflict);
  CHECK(read_whole(*fixture.store->read_published(file.row)) == "other");
  CHECK(fixture.store->locate(file.row) == whereabouts::published);
}

TEST_CASE("C8: another node finds approved content, wherever it is") {
  content_fixture fixture(each_storage());
  const std::unique_ptr<content_store> other = fixture.open_again();
  driven_upload file(*fixture.store, "a", 10);
  file.write("hello");
  file.flush(after_flush::checkpoint);
  file.acquire();
  file.append("world");
  file.approve();
  other->check_staged(file.row);
  CHECK(other->locate(file.row) == whereabouts::staged);
  SECTION("published") {
    in_batch(*other, [&](content_batch& batch) { batch.publish(file.row); });
    CHECK(fixture.store->locate(file.row) == whereabouts::published);
    in_batch(*fixture.store, [&](content_batch& batch) { batch.confirm(file.row); });
    REQUIRE(fixture.store->has_leftovers(file.row));
    in_batch(*fixture.store, [&](content_batch& batch) { batch.remove_leftovers(file.row); });
    CHECK(read_whole(*fixture.store->read_published(file.row)) == "helloworld");
    CHECK(fixture.holds_only(upload{.state = upload_state::ready}));
  }
  SECTION("lost") {
    for (const staged_name& name : fixture.staged()) other->discard(name);
    CHECK(other->locate(file.row) == whereabouts::missing);
    CHECK(error_from([&] { file.publish(); }).code == errc::content_conflict);
    CHECK(fixture.published().empty());
  }
}

TEST_CASE("C9: a removal leaves nothing, can be repeated, and forestalls a late publish") {
  content_fixture fixture(each_storage());
  driven_upload neighbour(*fixture.store, "a.1", 10);
  neighbour.append("stays");
  driven_upload file(*fixture.store, "a", (5 * mebibyte) + 2);
  SECTION("before the first byte") {
    file.terminate();
  }
  SECTION("under a writer") {
    file.acquire();
    file.append(sample_bytes(5 * mebibyte));
    file.append("x");
    file.acquire();
    file.terminate();
  }
  SECTION("after the approval") {
    file.append(sample_bytes((5 * mebibyte) + 2));
    file.approve();
    const upload approved = file.row;
    rules::mark_lost(file.row, {}, file.row.token);
    in_batch(*fixture.store, [&](content_batch& batch) { batch.remove(file.row); });
    const auto publish = [&] {
      in_batch(*fixture.store, [&](content_batch& batch) { batch.publish(approved); });
    };
    CHECK(error_from(publish).code == errc::content_conflict);
  }
  SECTION("after the publish") {
    file.append(sample_bytes((5 * mebibyte) + 2));
    file.finish();
    file.terminate();
  }
  in_batch(*fixture.store, [&](content_batch& batch) { batch.remove(file.row); });
  CHECK(fixture.published().empty());
  CHECK(fixture.staged().size() == 1);
  fixture.store->check_staged(neighbour.row);
}

TEST_CASE("a cancellation leaves a stranger's published content alone") {
  content_fixture fixture(each_storage());
  fixture.overwrite("published/a", "other");
  driven_upload(*fixture.store, "a", 5).terminate();
  CHECK(fixture.published().size() == 1);
}

TEST_CASE("C12: listings show a stale writer's stray with its token, and no foreign name") {
  content_fixture fixture(each_storage());
  fixture.overwrite("staging/notes.txt", "an operator's");
  driven_upload file(*fixture.store, "a", 10);
  file.acquire();
  file.write("lost");
  in_batch(*fixture.store,
           [&](content_batch& batch) { file.writer->flush(batch, after_flush::release); });
  file.acquire();
  file.append("hello");
  const std::vector<staged_name> names = fixture.staged();
  // On a disk, the creation has made an empty file too.
  REQUIRE(names.size() == (fixture.objects ? 2 : 3));
  for (const staged_name& name : names) {
    CHECK(name.id == file.row.id);
    CHECK(fixture.store->refers_to(file.row, name) == (name.token == file.row.token));
    if (name.token != file.row.token) fixture.store->discard(name);
  }
  file.append("world");
  CHECK(file.finish() == "helloworld");
  for (const staged_name& name : names) CHECK_FALSE(fixture.store->refers_to(file.row, name));
}

TEST_CASE("a reader serves any range, and refuses content of another length") {
  content_fixture fixture(each_storage());
  const std::string content = sample_bytes(300'000);
  driven_upload file(*fixture.store, "a", content.size());
  file.append(content);
  file.finish();
  const content_ptr<content_reader> reader = fixture.store->read_published(file.row);
  for (const std::size_t offset : {200'000, 5, 15, 299'995, 300'000, 0}) {
    std::string buffer(10, '\0');
    buffer.resize(reader->read(offset, buffer));
    CHECK(buffer == content.substr(offset, 10));
  }
  fixture.overwrite("published/a", "short");
  CHECK(error_from([&] { fixture.store->read_published(file.row); }).code ==
        errc::content_conflict);
}

TEST_CASE("a store keeps its first id, and another place has none") {
  content_fixture fixture(each_storage());
  fixture.open_again()->adopt_store_id("another");
  CHECK(fixture.store->store_id() == "the-store");
  fixture.location += "-elsewhere";
  CHECK(fixture.open_again()->store_id().empty());
}

TEST_CASE("a store keeps the latest note of a change, apart from its content") {
  content_fixture fixture(each_storage());
  CHECK(fixture.store->read_last_change().empty());
  fixture.store->write_last_change("the first and longer");
  fixture.store->write_last_change("the second");
  fixture.store->sync_last_change();
  CHECK(fixture.open_again()->read_last_change() == "the second");
  CHECK(fixture.staged().empty());
  CHECK(fixture.published().empty());
}

TEST_CASE("a location that is no storage is refused by name") {
  for (const char* location :
       {"", "ftp://host/x", "file://host/x", "s3://", "s3://key:secret@bucket", "s3://bucket//x",
        "s3://bucket?region=x"}) {
    const error refusal = error_from([&] { open_content_store(location); });
    CHECK(refusal.code == errc::invalid_request);
    CHECK(refusal.message.contains("s3://BUCKET"));
  }
}

}  // namespace berth::testing
