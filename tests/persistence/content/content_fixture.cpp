#include "content_fixture.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "base/paired_hasher.hpp"
#include "base/result.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/content/filesystem/filesystem_store.hpp"
#include "persistence/content/s3/s3_store.hpp"

namespace berth::testing {
namespace {

constexpr timestamp fixture_time{std::chrono::hours{1}};
constexpr auto storage_names = std::to_array({"disk", "simulated disk", "S3", "S3 with checks"});

}  // namespace

storage_kind each_storage() {
  const char* variable = std::getenv("BERTH_TEST_STORAGE");
  const std::string_view chosen = variable == nullptr ? "" : variable;
  if (chosen == "disk") return GENERATE(storage_kind::disk, storage_kind::simulated);
  if (chosen == "s3") return GENERATE(storage_kind::s3, storage_kind::s3_with_checks);
  return GENERATE(storage_kind::disk, storage_kind::simulated, storage_kind::s3,
                  storage_kind::s3_with_checks);
}

std::string sample_bytes(std::size_t size, std::uint64_t seed) {
  seeded_random random(seed);
  std::string made(size + 8, '\0');
  for (std::size_t offset = 0; offset < size; offset += 8) {
    const std::uint64_t word = random.next();
    std::memcpy(made.data() + offset, &word, 8);
  }
  made.resize(size);
  return made;
}

std::string read_whole(content_reader& reader) {
  std::string content;
  std::vector<char> buffer(100'003);
  while (const std::size_t size = reader.read(content.size(), buffer))
    content.append(buffer.data(), size);
  return content;
}

error error_from(const std::function<void()>& work) {
  const result<> outcome = catch_failure(work);
  return outcome ? error{.message = "It succeeded."} : outcome.error();
}

content_fixture::content_fixture(storage_kind kind, s3_options options)
    : kind(kind),
      kind_note_(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
                 << storage_names.at(static_cast<std::size_t>(kind))) {
  location = kind == storage_kind::simulated ? "/store" : directory.path() / "store";
  if (kind >= storage_kind::s3) {
    location = "s3://uploads/a prefix/" + directory.path().filename().string();
    requests = std::make_unique<s3::client>(
        location, s3_options{.endpoint = minio_server::shared().endpoint()},
        s3::aws_environment(aws_test_keys()));
    objects = std::make_unique<s3::bucket>(*requests);
  }
  options.checks_read_source = kind == storage_kind::s3_with_checks;
  store = open_again(options);
  store->adopt_store_id("the-store");
}

std::unique_ptr<content_store> content_fixture::open_again(const s3_options& options) {
  if (kind == storage_kind::disk) return open_content_store("file://" + location);
  if (kind == storage_kind::simulated)
    return make_filesystem_store(disk.mount([this](disk_call call, const std::string& path) {
      return faults ? faults(call, path) : disk_fate::succeeds;
    }),
                                 location);
  s3_options chosen = options;
  chosen.endpoint = minio_server::shared().endpoint();
  return make_s3_store(location, chosen, aws_test_keys());
}

void content_fixture::overwrite(const std::string& name, const std::string& content) {
  if (objects) {
    objects->put(name, std::array{std::string_view(content)});
  } else if (kind == storage_kind::simulated) {
    disk.overwrite(location + "/" + name, content);
  } else {
    // The clock of a file system may not have ticked since the last write.
    const std::string path = directory.write("store/" + name, content);
    std::filesystem::last_write_time(
        path, std::filesystem::last_write_time(path) + std::chrono::seconds{2});
  }
}

void content_fixture::overwrite(const staged_name& name, const std::string& content) {
  overwrite(objects ? name.name : "staging/" + name.name, content);
}

std::vector<staged_name> content_fixture::staged() const {
  std::vector<staged_name> all;
  store->list_staged([&](std::span<const staged_name> names) {
    all.insert(all.end(), names.begin(), names.end());
    return true;
  });
  return all;
}

std::vector<std::string> content_fixture::published() const {
  std::vector<std::string> all;
  store->list_published([&](std::span<const std::string> names) {
    all.insert(all.end(), names.begin(), names.end());
    return true;
  });
  std::ranges::sort(all);
  return all;
}

bool content_fixture::holds_only(const upload& row) const {
  const auto is_used = [&](const staged_name& name) { return store->refers_to(row, name); };
  for (int attempt = 0; attempt < 1000; ++attempt) {
    if (std::ranges::all_of(staged(), is_used)) return true;
    std::this_thread::sleep_for(duration{20});
  }
  return false;
}

driven_upload::driven_upload(content_store& store, const std::string& id,
                             std::optional<std::uint64_t> length, upload_kind kind)
    : row{.id = upload_id::parse(id).value(), .kind = kind, .length = length}, store_(store) {
  rules::create(row, fixture_time, {});
  if (row.writing) writer = store_.open_writer(row);
}

content_ptr<content_writer> driven_upload::acquire() {
  unflushed_.clear();
  rules::acquire(row, fixture_time, {}, true);
  return std::exchange(writer, store_.open_writer(row));
}

void driven_upload::write(std::string_view content) {
  for (std::size_t offset = 0; offset < content.size(); offset += mebibyte)
    write_text(*writer, content.substr(offset, mebibyte));
  unflushed_ += content;
}

void driven_upload::undo() {
  writer->undo();
  unflushed_.clear();
}

void driven_upload::flush(after_flush next) {
  flushed made;
  in_batch(store_, [&](content_batch& batch) { made = writer->flush(batch, next); });
  running_digest digest(row.digest_state);
  digest.update(unflushed_);
  const std::uint64_t offset = row.offset + std::exchange(unflushed_, {}).size();
  std::uint64_t recorded = 0;
  for (const segment& each : made.staged.segments) recorded += each.length;
  if (recorded != offset) fail(errc::internal, "The segments do not add up to the offset.");
  rules::advance(row, fixture_time, {}, row.token, {offset, made.staged, digest.save()});
  whole = made.whole;
  if (next == after_flush::checkpoint) return;
  if (next == after_flush::finish) rules::declare_length(row, offset);
  rules::release(row, row.token);
  writer.reset();
}

void driven_upload::append(std::string_view content) {
  if (!writer) acquire();
  write(content);
  flush(row.offset + unflushed_.size() == row.length ? after_flush::finish : after_flush::release);
}

std::string driven_upload::approve(const std::vector<snapshot>& parts) {
  const prepared made = whole ? prepared{*whole} : prepare_source(store_, row, parts);
  rules::begin_verifying(
      row, fixture_time, row.token, made.made,
      made.digest.empty() ? running_digest(row.digest_state).value() : made.digest);
  rules::approve(row, fixture_time, row.token);
  return made.digest;
}

void driven_upload::publish() {
  in_batch(store_, [&](content_batch& batch) { batch.publish(row); });
  if (store_.has_leftovers(row))
    in_batch(store_, [&](content_batch& batch) { batch.remove_leftovers(row); });
  rules::mark_ready(row, fixture_time, row.token);
}

std::string driven_upload::finish(const std::vector<snapshot>& parts) {
  approve(parts);
  publish();
  return read_whole(*store_.read_published(row));
}

snapshot driven_upload::hold() {
  rules::hold(row, fixture_time, row.token);
  return std::make_shared<const upload>(row);
}

void driven_upload::terminate() {
  rules::terminate(row, fixture_time, {});
  in_batch(store_, [&](content_batch& batch) { batch.remove(row); });
}

void in_batch(content_store& store, const std::function<void(content_batch&)>& work) {
  const std::unique_ptr<content_batch> batch = store.begin();
  work(*batch);
  batch->commit();
}

void write_text(content_writer& writer, std::string_view content) {
  const std::size_t third = content.size() / 3;
  const std::array chunks{bytes{.view = content.substr(0, third)}, bytes{},
                          bytes{.view = content.substr(third)}};
  running_digest digest;
  update_during(digest, views_of(chunks), [&] { writer.write(chunks); });
  if (digest.value() != sha256(content)) throw std::logic_error("the paired digest is wrong");
}

}  // namespace berth::testing
