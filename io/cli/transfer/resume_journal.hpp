#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "io/cli/transfer/local_file.hpp"

namespace berth::cli {

/// Lets a command that was killed find its uploads again. It keeps one secret on disk, from which
/// every file's `Idempotency-Key` is derived, so the server recognizes a repeated creation.
class resume_journal {
 public:
  /// Loads the journal of an earlier run of the same `command`, or begins one. Without a state
  /// directory, or while such a run is alive, the secret is new and is kept in memory only.
  explicit resume_journal(const std::string& command);

  /// Gives the same key for the same `subject`, in this run and in those that resume it.
  std::string key_for(const std::string& subject) const;

  /// Gives a random key for piped input, since a later run may be given other bytes.
  static std::string single_use_key();

  /// Records a concatenation's URL, since a later run cannot find it by key once its parts are
  /// gone. Any thread may call this and `joined_earlier`.
  void record_joined(const std::string& key, const std::string& url);
  /// Returns the URL that an earlier run recorded for this key, or empty.
  std::string joined_earlier(const std::string& key) const;

  /// Deletes the journal, so that the next run of the command starts afresh.
  void discard();

 private:
  void load_or_create(const std::string& command);

  std::string secret_;
  std::map<std::string, std::string> joined_earlier_;
  std::mutex writing_;
  std::optional<local_file> file_;
};

}  // namespace berth::cli
