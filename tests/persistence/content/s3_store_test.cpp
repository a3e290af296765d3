// What is particular to S3, on a real server.

#include <algorithm>
#include <array>
#include <future>
#include <list>

#include "content_fixture.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/content/object/piece_cache.hpp"
#include "persistence/content/s3/manifest.hpp"
#include "persistence/content/s3/s3_store.hpp"

namespace berth::testing {

TEST_CASE("with requests of 5 MiB or more, all bytes go straight into the public multipart upload",
          "[minio]") {
  content_fixture fixture(storage_kind::s3);
  const std::string content = sample_bytes((27 * mebibyte) + 7);
  driven_upload file(*fixture.store, "a", content.size());
  for (const std::size_t size : {5 * mebibyte, 22 * mebibyte, std::size_t{7}}) {
    file.append(std::string_view(content).substr(file.row.offset, size));
    const std::vector<staged_name> names = fixture.staged();
    REQUIRE(names.size() == 1);
    CHECK(s3::parse_name(names.front()).key == "published/a");
  }
  file.approve();
  CHECK(s3::publication_of(file.row).target.parts == std::vector{std::pair{1, 4}});
}

TEST_CASE("a small file takes three requests") {
  const scripted_server server({{.body = "<InitiateMultipartUploadResult><UploadId>u</UploadId></"
                                         "InitiateMultipartUploadResult>"},
                                {.headers = "ETag: \"e\"\r\n"},
                                {.body = "<CompleteMultipartUploadResult/>"}});
  const auto store = make_s3_store("s3://bucket", {.endpoint = server.url()}, aws_test_keys());
  driven_upload file(*store, "a", 5);
  file.append("hello");
  file.approve();
  CHECK(server.requests().size() == 2);
  file.publish();
  CHECK(server.requests().size() == 3);
  CHECK(server.connections() == 1);
}

TEST_CASE("an approved upload whose parts the server has dropped is not tried for ever") {
  const scripted_server server(
      {{.body = "<InitiateMultipartUploadResult><UploadId>u</UploadId></"
                "InitiateMultipartUploadResult>"},
       {.headers = "ETag: \"e\"\r\n"},
       {.status = 400, .body = "<Error><Code>InvalidPart</Code></Error>"}});
  const auto store = make_s3_store("s3://bucket", {.endpoint = server.url()}, aws_test_keys());
  driven_upload file(*store, "a", 5);
  file.append("hello");
  file.approve();
  CHECK(catch_failure([&] { file.publish(); }).is(errc::content_conflict));
}

TEST_CASE("C4: a node's copies do not hide a piece that has changed in the bucket", "[minio]") {
  content_fixture fixture(storage_kind::s3);
  driven_upload file(*fixture.store, "a", 16);
  for (const char* text : {"first", "other", "third"}) file.append(text);
  const std::string first = s3::manifest_of(file.row).tail.at(0).key;
  SECTION("changed") {
    fixture.overwrite(first, "worst");
  }
  SECTION("missing") {
    fixture.objects->remove(first);
  }
  CHECK(error_from([&] { file.append("."); }).code == errc::content_conflict);
}

TEST_CASE("C4: a lost multipart upload is a conflict at the next append, even behind a tail",
          "[minio]") {
  content_fixture fixture(storage_kind::s3);
  const std::string part = sample_bytes(s3::min_part_bytes);
  driven_upload file(*fixture.store, "a", 3 * part.size());
  file.append(part);
  file.append("tail");
  fixture.objects->abort(s3::manifest_of(file.row).runs.at(0).upload);
  CHECK(error_from([&] { file.append("."); }).code == errc::content_conflict);
}

TEST_CASE("the cache of pieces drops its oldest copies to stay within its size") {
  piece_cache cache(25'000);
  const auto keep = [&](const char* key, std::size_t size) {
    const std::string content(size, *key);
    cache.keep({.key = key}, std::array{std::string_view(content)});
  };
  for (const char* key : {"a", "b", "c", "c"}) keep(key, 10'000);
  keep("too large", 30'000);
  CHECK_FALSE(cache.take("a"));
  CHECK_FALSE(cache.take("too large"));
  CHECK((cache.take("b").value().content == std::string(10'000, 'b')));
  CHECK(cache.take("c"));
  CHECK_FALSE(cache.take("c"));
}

TEST_CASE("a removal of several objects fails if S3 refuses one of them") {
  const scripted_server server(
      {{.body = "<DeleteResult><Error><Key>a&amp;</Key><Code>NoSuchKey</Code></Error>"
                "<Error><Key>b</Key><Code>AccessDenied</Code></Error></DeleteResult>"}});
  s3::client requests("s3://bucket", {.endpoint = server.url()},
                      s3::aws_environment(aws_test_keys()));
  const std::vector<std::string> keys{"a&", "b"};
  CHECK(error_from([&] { s3::bucket(requests).remove_all(keys); }).detail.contains("AccessDenied"));
  REQUIRE(server.requests().size() == 1);
  CHECK(server.requests().front().contains("<Key>a&amp;</Key>"));
}

TEST_CASE("a removal of several objects is repeated if its answer is not a whole result") {
  const scripted_server server(
      {{.body = GENERATE(as<std::string>{}, "", "<DeleteResult><Error><Key>b</Key>",
                         "<Error><Code>InternalError</Code></Error>")},
       {.body = "<DeleteResult/>"}});
  s3::client requests("s3://bucket", {.endpoint = server.url()},
                      s3::aws_environment(aws_test_keys()));
  s3::bucket(requests).remove_all(std::vector<std::string>{"a", "b"});
  CHECK(server.requests().size() == 2);
}

TEST_CASE("single bytes make a tail of few pieces", "[minio]") {
  content_fixture fixture(storage_kind::s3);
  const std::string content = sample_bytes(80);
  driven_upload file(*fixture.store, "a", content.size());
  for (const char each : content) {
    file.append({&each, 1});
    CHECK(s3::manifest_of(file.row).tail.size() <= 32);
  }
  CHECK(fixture.holds_only(file.row));
  CHECK(file.finish() == content);
}

TEST_CASE("an upload goes on when its part numbers run out", "[minio]") {
  content_fixture fixture(GENERATE(storage_kind::s3, storage_kind::s3_with_checks));
  const std::string content = sample_bytes((15 * mebibyte) + 1);
  driven_upload file(*fixture.store, "a", content.size());
  file.append(std::string_view(content).substr(0, 5 * mebibyte));
  s3::manifest nearly_full = s3::manifest_of(file.row);
  nearly_full.runs.back().next_part = s3::last_written_part;
  file.row.staged.store_state = to_store_state(nearly_full);
  while (file.row.offset < content.size())
    file.append(std::string_view(content).substr(file.row.offset, 5 * mebibyte));
  CHECK(s3::manifest_of(file.row).runs.size() == 2);

  // The first attempt stands for a node that died before its commit.
  prepare_source(*fixture.store, file.row);
  CHECK((file.finish() == content));
}

TEST_CASE("slow uploads that hold all the buffers they may do not hold up the others", "[minio]") {
  content_fixture fixture(storage_kind::s3, {.buffer_bytes = 32 * mebibyte});
  const std::string content = sample_bytes(7 * mebibyte);
  std::list<driven_upload> slow;
  for (int i = 0; i < 5; ++i)
    slow.emplace_back(*fixture.store, "slow" + std::to_string(i), content.size()).write(content);
  std::vector<std::future<bool>> fast(6);
  for (std::size_t i = 0; i < fast.size(); ++i)
    fast[i] = std::async(std::launch::async, [&, i] {
      driven_upload file(*fixture.store, "fast" + std::to_string(i), content.size());
      file.append(content);
      return file.finish() == content;
    });
  for (std::future<bool>& each : fast) CHECK(each.get());
  // 16 MiB may wait, so most of these 35 are in the bucket before any flush.
  CHECK(std::ranges::any_of(fixture.staged(),
                            [](const staged_name& name) { return name.id.text() == "slow4"; }));
  for (driven_upload& file : slow) {
    file.flush(after_flush::finish);
    CHECK((file.finish() == content));
  }
}

TEST_CASE("an upload whose multipart upload the server has forgotten is never finished",
          "[minio]") {
  content_fixture fixture(storage_kind::s3);
  driven_upload file(*fixture.store, "a", (5 * mebibyte) + 5);
  file.append(sample_bytes(5 * mebibyte));
  SECTION("between requests") {}
  SECTION("during a request") {
    file.acquire();
  }
  fixture.store->discard(fixture.staged().at(0));
  CHECK(error_from([&] { file.append("hello"); }).code == errc::content_conflict);
  CHECK(fixture.published().empty());
}

TEST_CASE("a staged run whose object shows late is awaited as long as a late publish", "[minio]") {
  content_fixture fixture(storage_kind::s3_with_checks);
  const std::string content = sample_bytes(5 * mebibyte);
  driven_upload file(*fixture.store, "a", content.size());
  file.append(content);
  const s3::multipart run = s3::manifest_of(file.row).runs.at(0).upload;
  fixture.objects->abort(run);
  const auto prepare = [&] { prepare_source(*fixture.store, file.row); };
  CHECK(error_from(prepare).code == errc::not_found);

  const timestamp missed_at = file.row.updated_at;
  const timestamp limit = missed_at + fixture.store->max_object_delay();
  rules::note_missing(file.row, missed_at, file.row.token, duration::max());
  rules::adopt(file.row, limit - duration{1}, {}, true);
  CHECK(error_from(prepare).code == errc::not_found);
  SECTION("it appears") {
    fixture.overwrite(run.key, content);
    CHECK((file.finish() == content));
  }
  SECTION("it never appears") {
    rules::adopt(file.row, limit, {}, true);
    CHECK(error_from(prepare).code == errc::content_conflict);
  }
}

TEST_CASE("C6: a source that was made before checks were switched on becomes readable", "[minio]") {
  content_fixture fixture(storage_kind::s3);
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  file.approve();
  CHECK_FALSE(fixture.store->needs_preparing(file.row));
  const auto checking = fixture.open_again({.checks_read_source = true});
  REQUIRE(checking->needs_preparing(file.row));
  file.row.approved_source = prepare_source(*checking, file.row).made;
  CHECK(fixture.published().empty());

  // From here on, a node without checks does the same.
  const upload planned = file.row;
  REQUIRE(fixture.store->needs_preparing(file.row));
  file.row.approved_source = prepare_source(*fixture.store, file.row).made;
  CHECK_FALSE(checking->needs_preparing(file.row));
  CHECK(fixture.published().empty());
  checking->check_staged(file.row);
  CHECK(read_whole(*checking->read_source(file.row)) == "hello");
  file.publish();

  // A node that wakes with the old plan leaves the published object, even if it finds its copy.
  CHECK_FALSE(catch_failure([&] { prepare_source(*checking, planned); }));
  fixture.overwrite(s3::publication_of(planned).target.upload.key, "hello");
  prepare_source(*checking, planned);
  CHECK(read_whole(*checking->read_published(file.row)) == "hello");
}

TEST_CASE("C11: a relocation leaves other content that has the public name", "[minio]") {
  content_fixture fixture(storage_kind::s3);
  driven_upload file(*fixture.store, "a", 5);
  file.append("hello");
  fixture.overwrite("published/a", "other");
  const auto checking = fixture.open_again({.checks_read_source = true});
  file.row.approved_source = prepare_source(*checking, file.row).made;
  CHECK(error_from([&] { prepare_source(*checking, file.row); }).code == errc::content_conflict);
  CHECK(read_whole(*checking->read_published(file.row)) == "other");
}

TEST_CASE("a presigned URL serves the content with the given headers, and only as signed",
          "[minio]") {
  content_fixture fixture(storage_kind::s3, {.redirect_downloads = true});
  driven_upload file(*fixture.store, "a+b", 5);
  file.append("hello");
  file.finish();
  CHECK_FALSE(fixture.open_again()->read_published(file.row)->redirect("text/plain", "attachment"));
  const std::string disposition = "attachment; filename*=UTF-8''%E6%96%87 x.txt";
  std::string url =
      fixture.store->read_published(file.row)->redirect("text/plain", disposition).value();
  s3::transport network;
  s3::exchange download(network, {.url = url, .stall_timeout = std::chrono::seconds{30}});
  CHECK(download.status() == 200);
  CHECK(download.header("content-disposition") == disposition);
  CHECK(download.read_rest() == "hello");
  url.replace(url.find("plain"), 5, "html");
  CHECK(s3::exchange(network, {.url = url, .stall_timeout = std::chrono::seconds{30}}).status() ==
        403);
}

TEST_CASE("a missing bucket or a wrong key is an outage that names its cause, and no lost content",
          "[minio]") {
  content_fixture fixture(storage_kind::s3);
  const s3_options options{.endpoint = minio_server::shared().endpoint()};
  const upload row{.id = upload_id::parse("a").value()};
  const error no_bucket = error_from(
      [&] { make_s3_store("s3://nowhere", options, aws_test_keys())->read_published(row); });
  CHECK(no_bucket.code == errc::unavailable);
  CHECK(no_bucket.detail.contains("NoSuchBucket"));
  const auto wrong =
      aws_variables({{"AWS_ACCESS_KEY_ID", "berth-test"}, {"AWS_SECRET_ACCESS_KEY", "no"}});
  const error refused =
      error_from([&] { make_s3_store(fixture.location, options, wrong)->store_id(); });
  CHECK(refused.code == errc::unavailable);
  CHECK(refused.detail.contains("SignatureDoesNotMatch"));
}

}  // namespace berth::testing
