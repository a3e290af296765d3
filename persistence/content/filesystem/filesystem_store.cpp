#include "persistence/content/filesystem/filesystem_store.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "persistence/content/filesystem/assembly.hpp"
#include "persistence/content/filesystem/file_batch.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth {
namespace on_disk {
namespace {

/// Lists a directory in batches. `parse` gives nothing for a name to leave out.
template <class Name, class Parse>
void list_in_batches(open_directory& directory, const visitor<Name>& visit, Parse parse) {
  constexpr std::size_t batch_size = 512;
  std::vector<Name> batch;
  directory.list([&](std::string_view name) {
    if (std::optional<Name> parsed = parse(name)) batch.push_back(std::move(*parsed));
    return batch.size() < batch_size || visit(std::exchange(batch, {}));
  });
  if (!batch.empty()) visit(batch);
}

/// The space that assemblies need, under way or refused for lack of it. Admission gets the rest.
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

  /// A claim lapses with its segments, whichever node removes them.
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

class file_store final : public content_store {
 public:
  file_store(std::shared_ptr<file_system> disk, std::string root,
             std::optional<std::uint64_t> keep_free)
      : files_(std::move(disk), std::move(root)), keep_free_(keep_free) {}

  std::unique_ptr<content_writer> open_writer(const upload& row) override {
    return std::make_unique<segment_writer>(files_.open().staging, row);
  }

  std::unique_ptr<content_batch> begin() override { return std::make_unique<file_batch>(files_); }

  std::size_t batch_limit() const override { return 128; }

  prepared prepare(const upload& row, std::span<const snapshot> pieces) override {
    if (pieces.size() == 1 && pieces.front()->id == row.id && is_in_one_piece(row.staged))
      return take_as_it_stands(row);
    assemblies_.add(row);
    prepared made = assemble(files_.open().staging, row, pieces);
    assemblies_.drop(row.id);
    return made;
  }

  std::unique_ptr<content_reader> read_source(const upload& row) override {
    return read_exactly(staging(), source_name(row), source_of(row).length);
  }

  std::unique_ptr<content_reader> read_published(const upload& row) override {
    return read_exactly(published(), row.id.text(), row.offset);
  }

  whereabouts locate(const upload& row) override {
    const bool is_staged = staging().status(source_name(row)).has_value();
    if (published().status(row.id.text())) return whereabouts::published;
    return is_staged ? whereabouts::staged : whereabouts::missing;
  }

  void check_staged(const upload& row) override {
    expect_segments(staging(), row, row.writing);
    if (!row.approved_source) return;
    const std::string name = source_name(row);
    expect_length(staging().status(name), name, row.approved_source->length);
  }

  void list_staged(const visitor<staged_name>& visit) override {
    list_in_batches(staging(), visit, parse_staged_name);
  }

  void list_published(const visitor<std::string>& visit) override {
    list_in_batches(published(), visit,
                    [](std::string_view name) { return std::optional(std::string(name)); });
  }

  bool refers_to(const upload& row, const staged_name& name) const override {
    if (!needs_staging(row)) return false;
    const std::vector<std::string> names = recorded_names(row);
    return std::ranges::find(names, name.name) != names.end();
  }

  void discard(const staged_name& name) override { staging().remove(name.name); }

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

  std::vector<std::pair<std::string, std::string>> address_of(const upload& row) const override {
    return {{"Type", "filestore"}, {"Path", files_.published_path(row.id.text())}};
  }

 private:
  open_directory& staging() { return *files_.open().staging; }
  open_directory& published() { return *files_.open().published; }

  prepared take_as_it_stands(const upload& row) {
    const segment& only = row.staged.segments.front();
    const file_status status = expect_segments(staging(), row);
    prepared result{.made = describe_source(only.token, false, status)};
    if (row.staged.store_state != modification_time(status))
      result.digest =
          digest_of(*read_exactly(staging(), segment_name(row.id, only.token), only.length));
    return result;
  }

  layout files_;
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
