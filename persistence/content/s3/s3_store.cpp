#include "persistence/content/s3/s3_store.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "persistence/content/s3/object_reader.hpp"
#include "persistence/content/s3/part_writer.hpp"
#include "persistence/content/s3/preparation.hpp"
#include "persistence/content/s3/relocation.hpp"
#include "persistence/content/s3/s3_batch.hpp"

namespace berth {
namespace s3 {
namespace {

constexpr const char* store_id_key = "store-id";
constexpr const char* last_change_key = "last-change";

/// Passes on a page of a listing. `parse` gives nothing for an entry to leave out.
template <class Entry, class Parse>
bool visit_page(const std::vector<Entry>& page, const visitor<staged_name>& visit, Parse parse) {
  std::vector<staged_name> names;
  for (const Entry& each : page)
    if (std::optional<staged_name> name = parse(each)) names.push_back(std::move(*name));
  return names.empty() || visit(names);
}

bool uses(const manifest& content, const multipart& name) {
  if (content.starts_direct() && content.runs.front().upload == name) return true;
  const std::vector<std::string> keys = content.staged_keys();
  return std::ranges::contains(keys, name.key);
}

/// Uploads the bytes of a concatenation as if a client had sent them.
class source_upload final : public source_writer {
 public:
  source_upload(std::shared_ptr<backend> shared, upload row)
      : shared_(std::move(shared)), row_(std::move(row)) {}

  void write(std::string_view content) override {
    parts_.write(std::array{bytes{.view = content}});
  }

  source finish() override {
    const std::optional<source> whole = parts_.flush(after_flush::finish).whole;
    return whole ? *whole : gather(shared_, row_, parts_.content());
  }

  void discard() override { parts_.undo(); }

 private:
  std::shared_ptr<backend> shared_;
  upload row_;
  part_writer parts_{shared_, row_};
};

class s3_store final : public content_store {
 public:
  explicit s3_store(std::shared_ptr<backend> shared) : shared_(std::move(shared)) {}

  content_ptr<content_writer> open_writer(const upload& row) override {
    return make_content_ptr<part_writer>(shared_, row);
  }

  bool buffers_writes() const override { return true; }
  std::unique_ptr<content_batch> begin() override { return make_batch(objects_); }
  std::size_t batch_limit() const override { return 1; }

  std::optional<source> make_source(const upload& row) override {
    if (!row.approved_source) return gather(shared_, row, manifest_of(row));
    const publication plan = publication_of(row);
    return gather(shared_, row, plan.is_relocating() ? relocate(*shared_, row) : plan.content);
  }

  void read_staged(const upload& row, const std::function<void(content_reader&)>& visit) override {
    const manifest content = manifest_of(row);
    close_runs(objects_, content);
    object_reader reader(shared_, objects_of(content));
    visit(reader);
  }

  std::unique_ptr<source_writer> open_source(const upload& row, std::uint64_t) override {
    return std::make_unique<source_upload>(shared_, row);
  }

  /// True for a concatenation's part, which may wait long as objects that others can replace.
  bool may_have_changed(const upload& row) override { return row.kind == upload_kind::part; }

  bool needs_preparing(const upload& row) const override {
    const publication plan = publication_of(row);
    return plan.is_relocating() || (shared_->must_be_readable(row) && plan.content.starts_direct());
  }

  content_ptr<content_reader> read_source(const upload& row) override {
    return make_content_ptr<object_reader>(shared_, objects_of(publication_of(row).content));
  }

  content_ptr<content_reader> read_published(const upload& row) override {
    const piece whole{.key = published_key(row.id), .length = row.offset};
    objects_.expect_size(whole.key, whole.length);
    std::optional<credentials> keys;
    if (shared_->options.redirect_downloads) keys = shared_->requests.current_credentials();
    return make_content_ptr<object_reader>(shared_, std::vector{whole}, std::move(keys));
  }

  whereabouts locate(const upload& row) override {
    const run target = publication_of(row).target;
    const int first = target.parts.front().first;
    // Some servers show an upload that has ended as one without parts.
    const bool is_staged =
        !objects_.list_parts(target.upload, first, first).value_or(part_list{}).empty();
    if (objects_.size_of(published_key(row.id))) return whereabouts::published;
    return is_staged ? whereabouts::staged : whereabouts::missing;
  }

  duration max_object_delay() const override { return shared_->max_object_delay(); }

  bool has_leftovers(const upload& row) const override {
    return may_have_strays(row) || !publication_of(row).content.staged_keys().empty();
  }

  void check_staged(const upload& row) override {
    if (row.approved_source && publication_of(row).is_relocating()) return;
    const manifest content = row.approved_source ? publication_of(row).content : manifest_of(row);
    for (const run& each : content.runs) expect_run(each);
    for (const piece& each : content.tail) objects_.expect_size(each.key, each.length);
    if (row.approved_source) expect_run(publication_of(row).target);
  }

  void list_staged(const visitor<staged_name>& visit) override {
    if (objects_.list(std::string(staging_prefix),
                      [&](const auto& keys) { return visit_page(keys, visit, name_of_object); }))
      objects_.list_multiparts(
          "", [&](const auto& uploads) { return visit_page(uploads, visit, name_of_multipart); });
  }

  void list_published(const visitor<std::string>& visit) override {
    objects_.list(std::string(published_prefix), [&](std::vector<std::string> keys) {
      for (std::string& key : keys) key.erase(0, published_prefix.size());
      return keys.empty() || visit(keys);
    });
  }

  bool refers_to(const upload& row, const staged_name& name) const override {
    if (!needs_staging(row)) return false;
    const multipart wanted = parse_name(name);
    const result<bool> used = catch_failure([&] {
      if (!row.approved_source) return uses(manifest_of(row), wanted);
      const publication plan = publication_of(row);
      return plan.target.upload == wanted || uses(plan.content, wanted);
    });
    // If the store state cannot be read, the name may be in use.
    return !used || used.value();
  }

  void discard(const staged_name& name) override {
    if (const multipart named = parse_name(name); named.id.empty())
      objects_.remove(named.key);
    else
      objects_.abort(named);
  }

  std::optional<std::uint64_t> room() override { return std::nullopt; }

  std::string store_id() override {
    const std::string text = objects_.get(store_id_key).value_or("");
    return text.substr(0, text.find_last_not_of(" \r\n") + 1);
  }

  void adopt_store_id(const std::string& id) override {
    const std::string line = id + "\n";
    objects_.put_if_absent(store_id_key, std::array{std::string_view(line)});
  }

  std::string read_last_change() override { return objects_.get(last_change_key).value_or(""); }

  void write_last_change(const std::string& text) override {
    const std::scoped_lock lock(last_change_mutex_);
    last_change_ = text;
  }

  void sync_last_change() override {
    std::unique_lock lock(last_change_mutex_);
    const std::string text = last_change_;
    lock.unlock();
    objects_.put(last_change_key, std::array{std::string_view(text)});
  }

  std::vector<std::pair<std::string, std::string>> address_of(const upload& row) const override {
    return {{"Type", "s3store"},
            {"Bucket", shared_->requests.bucket_name()},
            {"Key", shared_->requests.prefix() + published_key(row.id)}};
  }

 private:
  void expect_run(const run& recorded) {
    if (find_parts(objects_, recorded)) return;
    if (recorded.is_direct()) fail_missing(recorded.upload.key);
    objects_.expect_size(recorded.upload.key, recorded.length);
  }

  std::shared_ptr<backend> shared_;
  bucket& objects_ = shared_->objects;
  std::mutex last_change_mutex_;
  std::string last_change_;
};

}  // namespace
}  // namespace s3

std::unique_ptr<content_store> make_s3_store(const std::string& location, const s3_options& options,
                                             s3::aws_environment::lookup variables) {
  return std::make_unique<s3::s3_store>(
      std::make_shared<s3::backend>(location, options, s3::aws_environment(std::move(variables))));
}

}  // namespace berth
