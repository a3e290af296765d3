#pragma once

// Where bytes live. All calls block, and throw `failure`: `content_conflict` if staged content
// differs from its record, `no_space`, or else `unavailable`. A store may be called from any
// thread. A writer, reader or batch is used by one thread at a time.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/requests.hpp"

namespace berth {

/// Adds bytes under one token. Destroying it touches no content, and is quick. After a flush, it
/// may be used again only once that flush's `staging` is committed.
class content_writer {
 public:
  virtual ~content_writer() = default;

  /// Nothing is durable before `content_batch::flush`. After a failure, the writer is only fit
  /// for `undo`.
  virtual void write(std::span<const bytes> chunks) = 0;

  /// Drops what was written since the last flush. The next flush makes that durable, and its
  /// `staging` must be committed with the release.
  virtual void undo() = 0;
};

/// A writer that hashes its bytes anyway. A second digest beside its own costs almost nothing.
class hashing_writer : public content_writer {
 public:
  /// Like `write`, and updates `digest` with the chunks.
  virtual void write_and_hash(std::span<const bytes> chunks, running_digest& digest) = 0;
};

/// Reads content that does not change.
class content_reader {
 public:
  virtual ~content_reader() = default;

  /// Fills `buffer`, or as much as is left. Reading on from the last call is the fast way.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;

  /// An open file that holds exactly the content, for `sendfile`. It belongs to the reader.
  virtual std::optional<int> descriptor() const { return std::nullopt; }

  /// A short-lived URL that serves the content with these headers, if downloads are redirected.
  /// Does not block.
  virtual std::optional<std::string> redirect(std::string_view /*content_type*/,
                                              std::string_view /*disposition*/) const {
    return std::nullopt;
  }
};

/// What a writer does after a flush.
enum class after_flush : std::uint8_t {
  checkpoint,  ///< Goes on.
  release,     ///< Nothing. The length is durably the offset, so the next writer may continue.
  finish,      ///< Nothing, and the upload is at its full length.
};

struct flushed {
  staging staged;
  /// After `finish`, if the staged content needs no assembly and no second reading.
  std::optional<source> whole;
};

/// Work that shares its syncs. What a call did counts only once `commit` has returned. A call that
/// throws does not disturb the others; a failed `commit` concerns them all.
class content_batch {
 public:
  virtual ~content_batch() = default;

  /// Makes the writer's bytes durable, names included. The writer outlives the batch.
  virtual flushed flush(content_writer& writer, after_flush next) = 0;

  /// Gives the approved source its public name, and never replaces what has that name.
  virtual void publish(const upload& row) = 0;

  /// Makes a publish durable that another process may have left unsynced.
  virtual void confirm(const upload& row) = 0;

  /// Removes the staged names that the row refers to, then the published one. Repeatable.
  virtual void remove(const upload& row) = 0;

  virtual void commit() = 0;
};

/// A source, and the raw SHA-256 of what was read to make it. Empty if nothing had to be read.
struct prepared {
  source made;
  std::string digest;
};

/// Where the content of a PUBLISHING upload is.
enum class whereabouts : std::uint8_t { staged, published, missing };

/// Something in the staging area.
struct staged_name {
  upload_id id;
  fencing_token token{};
  /// The store's own name for it.
  std::string name;
};

/// Gets names in batches of bounded size, and returns false to stop.
template <class Name>
using visitor = std::function<bool(std::span<const Name>)>;

class content_store {
 public:
  virtual ~content_store() = default;

  /// Opens a writer for the row's token, at its offset. It continues an unsealed last segment,
  /// which must have exactly its recorded length (C4), or else makes a new one. It holds no
  /// descriptor until its first write.
  virtual std::unique_ptr<content_writer> open_writer(const upload& row) = 0;

  virtual std::unique_ptr<content_batch> begin() = 0;

  /// How many operations are worth putting in one batch.
  virtual std::size_t batch_limit() const = 0;

  /// Makes a closed and durable source of the staged content of `pieces`: the row itself, or the
  /// parts of a concatenation. What is assembled is named by the row's token.
  virtual prepared prepare(const upload& row, std::span<const snapshot> pieces) = 0;

  /// Whether the row's source needs another `prepare` before it is verified. Each source is
  /// committed before the next call. Does not block.
  virtual bool needs_preparing(const upload& /*row*/) const { return false; }

  /// Reads the row's `approved_source`, before it is published.
  virtual std::unique_ptr<content_reader> read_source(const upload& row) = 0;

  /// Reads published content. Throws `content_conflict` if it is missing or has another length.
  virtual std::unique_ptr<content_reader> read_published(const upload& row) = 0;

  /// Looks for the source first and the destination last, so that a concurrent publish is never
  /// taken for a loss. `published` if anything has the public name.
  virtual whereabouts locate(const upload& row) = 0;

  /// For so long after a publish that got no answer, `missing` may yet turn into `published`.
  virtual duration publish_lag() const { return {}; }

  /// Throws `content_conflict` unless the row's segments are as recorded. Changes nothing.
  virtual void check_staged(const upload& row) = 0;

  virtual void list_staged(const visitor<staged_name>& visit) = 0;
  virtual void list_published(const visitor<std::string>& visit) = 0;
  /// Whether the row's segments or source use this name.
  virtual bool refers_to(const upload& row, const staged_name& name) const = 0;
  virtual void discard(const staged_name& name) = 0;

  /// The space that may still be promised, if the store has a limit.
  virtual std::optional<std::uint64_t> room() = 0;

  /// Throws unless the store takes changes, as far as it can tell cheaply. A full one passes.
  virtual void expect_writable() {}

  /// Read afresh at each call. Empty if the store has none. Throws if a part of the store has been
  /// moved away or replaced since it was opened.
  virtual std::string store_id() = 0;
  /// Durably gives the store an id, unless it has one.
  virtual void adopt_store_id(const std::string& id) = 0;

  /// The note of the database's last change, or nothing. It may be torn.
  virtual std::string read_last_change() = 0;
  /// Replaces the note with at most 512 bytes. It is quick, and makes nothing durable.
  virtual void write_last_change(const std::string& text) = 0;
  virtual void sync_last_change() = 0;

  /// Where an application finds published content, in the form of tusd's `Storage` field.
  virtual std::vector<std::pair<std::string, std::string>> address_of(const upload& row) const = 0;
};

/// The raw SHA-256 of all that a reader holds.
std::string digest_of(content_reader& reader);

}  // namespace berth
