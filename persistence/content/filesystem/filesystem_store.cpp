#include "persistence/content/filesystem/filesystem_store.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "persistence/content/filesystem/file_batch.hpp"
#include "persistence/content/filesystem/segment_writer.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth {
namespace on_disk {
namespace {

constexpr std::size_t listing_batch_size = 512;

/// Lists a directory in batches, and gives false if `visit` has stopped it. `parse` gives nothing
/// for a name to leave out.
template <class Name, class Parse>
bool list_in_batches(open_directory& directory, const visitor<Name>& visit, Parse parse) {
  std::vector<Name> batch;
  bool goes_on = true;
  directory.list([&](std::string_view name) {
    if (std::optional<Name> parsed = parse(name)) batch.push_back(std::move(*parsed));
    if (batch.size() == listing_batch_size) goes_on = visit(std::exchange(batch, {}));
    return goes_on;
  });
  return batch.empty() ? goes_on : visit(batch);
}

/// The space that assemblies need, whether they are running or were refused for lack of it. `room`
/// subtracts it, so that new uploads cannot take it.
class assembly_claims {
 public:
  void add(const upload& row) {
    if (row.staged.segments.empty()) return;
    const std::scoped_lock lock(mutex_);
    claims_[row.id] = {segment_name(row.id, row.staged.segments.front().token), row.offset};
  }

  void drop(const upload_id& id) {
    const std::scoped_lock lock(mutex_);
    claims_.erase(id);
  }

  /// Returns the sum of the claims. It first drops those whose upload's first segment is gone.
  std::uint64_t total(open_directory& staging) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(claims_, [&](const auto& each) { return !staging.status(each.second.name); });
    std::uint64_t sum = 0;
    for (const auto& [id, each] : claims_) sum += each.size;
    return sum;
  }

 private:
  struct claim {
    std::string name;
    std::uint64_t size = 0;
  };
  std::mutex mutex_;
  std::map<upload_id, claim> claims_;
};

class source_file final : public source_writer {
 public:
  source_file(shared_directory& staging, trash& bins, assembly_claims& claims, const upload& row)
      : staging_(staging), bins_(bins), claims_(claims), id_(row.id), token_(row.token) {
    if (!file_) fail_storage(name_ + " exists already");
  }

  void write(std::string_view content) override {
    file_->write(length_, std::array{bytes{.view = content}});
    length_ += content.size();
    write_back_.pace(*file_, length_);
  }

  source finish() override {
    file_->sync();
    staging_.sync();
    staging_.expect_no_failed_sync_since(failed_syncs_, name_);
    claims_.drop(id_);
    return describe_source(token_, true, file_->status());
  }

  void discard() override { bins_.remove(id_, *staging_, std::array{name_}); }

 private:
  shared_directory& staging_;
  trash& bins_;
  assembly_claims& claims_;
  upload_id id_;
  fencing_token token_;
  std::string name_ = assembly_name(id_, token_);
  std::uint64_t failed_syncs_ = staging_.failed_syncs();
  std::unique_ptr<open_file> file_ = staging_->create(name_);
  write_back write_back_;
  std::uint64_t length_ = 0;
};

class file_store final : public content_store {
 public:
  file_store(std::shared_ptr<file_system> disk, std::string root,
             std::optional<std::uint64_t> keep_free)
      : files_(std::move(disk), std::move(root)), keep_free_(keep_free) {}

  content_ptr<content_writer> open_writer(const upload& row) override {
    // A part is synced by itself, since its concatenation reads it without comparing its digest.
    const bool may_use_journal = journal_.takes_records() && row.kind == upload_kind::plain;
    return make_content_ptr<segment_writer>(files_.open().staging, row, may_use_journal);
  }

  bool buffers_writes() const override { return false; }
  std::unique_ptr<content_batch> begin() override { return make_batch(files_, bins_, journal_); }
  std::size_t batch_limit() const override { return 128; }

  std::optional<source> make_source(const upload& row) override {
    if (!is_single_segment(row.staged)) return std::nullopt;
    return describe_source(row.staged.segments[0].token, false, expect_segments(staging(), row));
  }

  void read_staged(const upload& row, const std::function<void(content_reader&)>& visit) override {
    journal_.expect_intact(row);
    expect_segments(staging(), row);
    for (const segment& each : row.staged.segments)
      visit(*read_file(staging(), segment_name(row.id, each.token), each.length, each.sealed));
  }

  std::unique_ptr<source_writer> open_source(const upload& row, std::uint64_t length) override {
    assemblies_.add(row);
    // Refuse at once, since a copy that fills the disk would stop every other upload.
    if (staging().space().available < length)
      fail(errc::no_space, "The storage has no room to assemble the upload.");
    return std::make_unique<source_file>(files_.open().staging, bins_, assemblies_, row);
  }

  bool may_have_changed(const upload& row) override {
    return !is_single_segment(row.staged) ||
           row.staged.store_state != modification_time(expect_segments(staging(), row));
  }

  content_ptr<content_reader> read_source(const upload& row) override {
    return checked(row, read_file(staging(), source_name(row), source_of(row).length));
  }

  content_ptr<content_reader> read_published(const upload& row) override {
    return checked(row, read_file_ahead(published(), row.id.text(), row.offset));
  }

  whereabouts locate(const upload& row) override {
    const bool is_staged = staging().status(source_name(row)).has_value();
    if (published().status(row.id.text())) return whereabouts::published;
    return is_staged ? whereabouts::staged : whereabouts::missing;
  }

  bool has_leftovers(const upload& row) const override { return !leftover_names(row).empty(); }

  void check_staged(const upload& row) override {
    expect_segments(staging(), row, row.writing);
    if (!row.approved_source) return;
    const std::string name = source_name(row);
    expect_length(staging().status(name), name, row.approved_source->length);
  }

  void list_staged(const visitor<staged_name>& visit) override {
    if (!list_in_batches(staging(), visit, parse_staged_name)) return;
    const std::vector<staged_name> left = bins_.list();
    for (const auto& batch : std::span(left) | std::views::chunk(listing_batch_size))
      if (!visit(batch)) return;
  }

  void list_published(const visitor<std::string>& visit) override {
    list_in_batches(published(), visit,
                    [](std::string_view name) { return std::optional(std::string(name)); });
  }

  bool refers_to(const upload& row, const staged_name& name) const override {
    if (!needs_staging(row)) return false;
    const std::vector<std::string> names = recorded_names(row);
    return std::ranges::contains(names, name.name);
  }

  void discard(const staged_name& name) override {
    if (!bins_.discard(name)) bins_.remove(name.id, staging(), std::array{name.name});
  }

  std::optional<std::uint64_t> room() override {
    files_.expect_in_place();
    const disk_space space = staging().space();
    const std::uint64_t kept =
        keep_free_.value_or(std::min(space.total / 20, std::uint64_t{10} << 30));
    const std::uint64_t spare = space.available - std::min(space.available, kept);
    return spare - std::min(spare, assemblies_.total(staging()));
  }

  void expect_writable() override {
    staging().expect_writable();
    published().expect_writable();
  }

  std::string store_id() override { return files_.store_id(); }
  void adopt_store_id(const std::string& id) override { files_.adopt_store_id(id); }

  std::string read_last_change() override { return files_.read_last_change(); }
  void write_last_change(const std::string& text) override { files_.write_last_change(text); }
  void sync_last_change() override { files_.sync_last_change(); }

  void open_journal(const row_finder& find) override { journal_.open(find); }
  bool has_journal_files() override { return journal_.has_files(); }
  bool needs_trim() const override { return journal_.needs_trim(); }
  void trim_journal(const row_finder& find) override { journal_.trim(find); }

  std::vector<std::pair<std::string, std::string>> address_of(const upload& row) const override {
    return {{"Type", "filestore"}, {"Path", files_.root() + "/published/" + row.id.text()}};
  }

 private:
  /// Until a file is synced, the kernel may drop bytes that it failed to write, and tell nobody.
  content_ptr<content_reader> checked(const upload& row, content_ptr<content_reader> content) {
    // What appears in place of a missing file may be another file, so the caller compares it.
    if (row.content_missing) return content;
    if (journal_.has_record_of(row) && digest_of(*content) != row.digest)
      fail_storage("the file of " + row.id.text() + " differs from its copy in the journal");
    return content;
  }

  open_directory& staging() { return *files_.open().staging; }
  open_directory& published() { return *files_.open().published; }

  layout files_;
  trash bins_{files_};
  journal journal_{files_};
  std::optional<std::uint64_t> keep_free_;
  assembly_claims assemblies_;
};

}  // namespace
}  // namespace on_disk

std::unique_ptr<content_store> make_filesystem_store(std::shared_ptr<file_system> disk,
                                                     std::string root,
                                                     std::optional<std::uint64_t> keep_free) {
  return std::make_unique<on_disk::file_store>(std::move(disk), std::move(root), keep_free);
}

}  // namespace berth
