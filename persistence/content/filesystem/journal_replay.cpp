#include "persistence/content/filesystem/journal_replay.hpp"

#include <array>

#include "base/digest.hpp"
#include "base/result.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {
namespace {

/// Returns the row of the record's upload if the record holds that upload's content, or else null.
snapshot row_that_needs(const journal_record& record, const row_finder& find) {
  const std::optional<staged_name> name = parse_staged_name(record.name);
  if (!name) return nullptr;
  const result<snapshot> found = catch_failure([&] { return find(name->id); });
  // One damaged row must not keep the server from starting.
  snapshot row = found.is(errc::internal) ? nullptr : found.value();
  if (!row || has_ended(*row) || row->state == upload_state::conflict) return nullptr;
  if (row->staged.segments.empty() || row->staged.segments.front().token != name->token)
    return nullptr;
  const std::string digest =
      row->digest.empty() ? running_digest(row->digest_state).value() : row->digest;
  return digest == sha256(record.content) ? row : nullptr;
}

/// Gives false if there is no such file, and `may_create` is not set.
bool fill(shared_directory& directory, const std::string& name, const journal_record& record,
          bool may_create = false) {
  std::unique_ptr<open_file> file = directory->open(name, open_mode::write);
  if (!file && may_create) file = directory->create(name);
  if (!file) return false;
  file->write(0, std::array{bytes{.view = record.content}});
  file->truncate(record.content.size());
  // The data directory may have been copied to a file system that cannot sync everything at once.
  if (!directory->can_sync_file_system()) {
    file->sync();
    directory.sync();
  }
  return true;
}

}  // namespace

void restore(directories& places, const journal_record& record, const row_finder& find) {
  const snapshot row = row_that_needs(record, find);
  if (!row) return;
  if (row->state == upload_state::ready) {
    fill(places.published, row->id.text(), record, true);
    return;
  }
  // While the staged file exists, the public name is either that same file or someone else's.
  if (fill(places.staging, record.name, record)) return;
  if (row->state == upload_state::publishing && fill(places.published, row->id.text(), record))
    return;
  fill(places.staging, record.name, record, true);
}

void rewrite(directories& places, const journal_record& record, const row_finder& find) {
  // It looks in staging/ first, because in the other order it could miss a file that is renamed.
  if (fill(places.staging, record.name, record)) return;
  const snapshot row = row_that_needs(record, find);
  if (row && (row->state == upload_state::publishing || row->state == upload_state::ready))
    fill(places.published, row->id.text(), record);
}

}  // namespace berth::on_disk
