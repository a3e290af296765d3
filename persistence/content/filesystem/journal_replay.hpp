#pragma once

#include "base/result.hpp"
#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/journal_file.hpp"
#include "persistence/content/filesystem/layout.hpp"

namespace berth::on_disk {

/// Puts records of the journal back into their uploads' files, wherever those are by now. Each call
/// may be repeated.
class journal_replay {
 public:
  /// Without `syncs_each_file`, the caller syncs the file system afterwards.
  journal_replay(directories& places, const row_finder& find, bool syncs_each_file)
      : places_(places), find_(find), syncs_each_file_(syncs_each_file) {}

  /// For a start, when the record may be torn, and the file may be missing. It does nothing unless
  /// the upload still needs exactly these bytes, so a deleted upload does not come back.
  void restore(const journal_record& record) const;

  /// For a running server, after a failed sync. It writes only to a file that exists, because the
  /// upload may be published or deleted meanwhile.
  void rewrite(const journal_record& record) const;

 private:
  result<snapshot> row_that_needs(const journal_record& record) const;
  bool fill(shared_directory& directory, const std::string& name, const journal_record& record,
            bool may_create = false) const;

  directories& places_;
  const row_finder& find_;
  bool syncs_each_file_;
};

}  // namespace berth::on_disk
