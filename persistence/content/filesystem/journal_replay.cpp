#include "persistence/content/filesystem/journal_replay.hpp"

#include <array>

#include "base/digest.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {
namespace {

bool needs(const upload& row, fencing_token token, const std::string& content) {
  if (has_ended(row) || row.state == upload_state::conflict) return false;
  if (row.staged.segments.empty() || row.staged.segments.front().token != token) return false;
  const std::string digest =
      row.digest.empty() ? running_digest(row.digest_state).value() : row.digest;
  return digest == sha256(content);
}

bool has_content(open_file& file, const std::string& content) {
  std::string found(content.size() + 1, '\0');
  found.resize(file.read(0, found));
  return found == content;
}

}  // namespace

/// Returns the row of the record's upload if the record holds that upload's content, or else null.
/// The error `internal` says that the row is damaged. Any other is thrown.
result<snapshot> journal_replay::row_that_needs(const journal_record& record) const {
  const std::optional<staged_name> name = parse_staged_name(record.name);
  result<snapshot> found = catch_failure([&] {
    snapshot row = name ? find_(name->id) : nullptr;
    return row && needs(*row, name->token, record.content) ? row : nullptr;
  });
  if (!found.is(errc::internal)) found.value();
  return found;
}

/// Returns false if there is no such file, and `may_create` is not set.
bool journal_replay::fill(shared_directory& directory, const std::string& name,
                          const journal_record& record, bool may_create) const {
  std::unique_ptr<open_file> file;
  const result<> written = catch_failure([&] {
    file = directory->open(name, open_mode::write);
    if (!file && may_create) file = directory->create(name);
    if (!file) return;
    file->write(0, std::array{bytes{.view = record.content}});
    file->truncate(record.content.size());
  });
  // A file that is read-only, or on a full Btrfs, must not stop the start if it has lost nothing.
  if (!written) file = directory->open(name, open_mode::read);
  if (!written && !(file && has_content(*file, record.content))) written.value();
  if (file && (syncs_each_file_ || !written)) {
    file->sync();
    directory.sync();
  }
  return file != nullptr;
}

void journal_replay::restore(const journal_record& record) const {
  const result<snapshot> found = row_that_needs(record);
  if (!found) {
    // The operator may yet repair the row, so its bytes are kept.
    if (!places_.staging->status(record.name)) fill(places_.staging, record.name, record, true);
    return;
  }
  const snapshot& row = found.value();
  if (!row) return;
  if (row->state == upload_state::ready) {
    fill(places_.published, row->id.text(), record, true);
    return;
  }
  // While the staged file exists, the public name is either that same file or someone else's.
  if (fill(places_.staging, record.name, record)) return;
  if (row->state == upload_state::publishing && fill(places_.published, row->id.text(), record))
    return;
  fill(places_.staging, record.name, record, true);
}

void journal_replay::rewrite(const journal_record& record) const {
  // It looks in staging/ first, because in the other order it could miss a file that is renamed.
  if (fill(places_.staging, record.name, record)) return;
  const result<snapshot> found = row_that_needs(record);
  const snapshot row = found ? found.value() : nullptr;
  if (row && (row->state == upload_state::publishing || row->state == upload_state::ready))
    fill(places_.published, row->id.text(), record);
}

}  // namespace berth::on_disk
