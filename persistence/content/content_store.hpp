#pragma once

// A content store moves the bytes of uploads. Hashing and assembly stand above it, in assembly.hpp.
// No store looks behind these interfaces, so a wrapper that forwards each call is a store too.
//
// All calls block, and throw `failure`: `content_conflict` if staged content differs from its
// record, `no_space`, or else `unavailable`. Any thread may call a store. A writer, reader or batch
// is used by one thread at a time.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/requests.hpp"
#include "persistence/content/closing.hpp"

namespace berth {

class content_batch;
/// The syncs that a writer leaves to its batch. The filesystem store defines it.
struct deferred_sync;

/// What a writer does after a flush.
enum class after_flush : std::uint8_t {
  checkpoint,  ///< It goes on writing.
  release,     ///< It stops. The stored length equals the offset, so the next writer may continue.
  finish,      ///< It stops, and the upload has its full length.
};

struct flushed {
  staging staged;
  /// Set after `finish` if the staged content can be published as it is, with no second reading.
  std::optional<source> whole;
};

/// Appends bytes to an upload for the holder of one fencing token. Destroying the writer leaves the
/// stored bytes as they are. After `flush`, the caller must commit the returned `flushed::staged`
/// to the upload's row before it uses the writer again.
class content_writer : public closable {
 public:
  /// Nothing is durable before `flush`. After a failure, only `undo` may be called.
  virtual void write(std::span<const bytes> chunks) = 0;
  /// Drops what was written since the last flush. The next flush makes that durable, and its
  /// `staging` must be committed with the release.
  virtual void undo() = 0;
  /// Adds this writer's syncs to `batch`, whose commit makes the bytes and their names durable. The
  /// writer must outlive the batch.
  virtual flushed flush(content_batch& batch, after_flush next) = 0;
};

/// Takes the bytes of an assembly, from the first to the last.
class source_writer {
 public:
  virtual ~source_writer() = default;

  virtual void write(std::string_view content) = 0;
  /// Closes the source, and makes it durable.
  virtual source finish() = 0;
  /// Removes what was written, after a failure.
  virtual void discard() = 0;
};

/// Reads content that does not change.
class content_reader : public closable {
 public:
  /// Fills `buffer`, or as much as is left. Reading on from the last call is the fast way.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;

  /// An open file that holds exactly the content, for `sendfile`. It belongs to the reader.
  virtual std::optional<int> descriptor() const { return std::nullopt; }
  /// The whole content, if the reader holds it in memory. Does not block.
  virtual std::optional<std::string_view> in_memory() const { return std::nullopt; }

  /// A short-lived URL that serves the content with these headers, if downloads are redirected.
  /// Does not block.
  virtual std::optional<std::string> redirect(std::string_view /*content_type*/,
                                              std::string_view /*disposition*/) const {
    return std::nullopt;
  }
};

/// Operations that share their syncs. None is durable before `commit` has returned. An operation
/// that throws does not disturb the others, but a failed `commit` fails them all.
class content_batch {
 public:
  virtual ~content_batch() = default;

  /// Adds a writer's syncs to this batch. The writer calls this from its `flush`.
  virtual void defer(const deferred_sync& work) = 0;
  /// Gives the approved source its public name, and never replaces what has that name.
  virtual void publish(const upload& row) = 0;
  /// Does the same, but gives false and changes nothing if the source must be hashed again first.
  virtual bool publish_if_quick(const upload& row) {
    publish(row);
    return true;
  }
  /// Makes a publish durable that another process may have left unsynced.
  virtual void confirm(const upload& row) = 0;
  /// Removes the staged names that the row refers to, then the published one. It may be repeated.
  /// This and the next call can be slow, so they share no batch with writes and publishes.
  virtual void remove(const upload& row) = 0;
  /// Removes what is still staged of an upload whose publish is durable. This need not be durable,
  /// since reconciliation removes the same names.
  virtual void remove_leftovers(const upload& row) = 0;
  virtual void commit() = 0;
};

/// Where the content of a PUBLISHING upload is.
enum class whereabouts : std::uint8_t { staged, published, missing };

/// A file, an object or a multipart upload in the staging area.
struct staged_name {
  upload_id id;
  fencing_token token{};
  /// The store's own name for it.
  std::string name;
};

/// Gets names in batches of bounded size, and returns false to stop.
template <class Name>
using visitor = std::function<bool(std::span<const Name>)>;

/// Reads an upload's row. It gives null if there is none.
using row_finder = std::function<snapshot(const upload_id&)>;

class content_store {
 public:
  virtual ~content_store() = default;

  /// Opens a writer for the row's token, at its offset. It continues an unsealed last segment,
  /// which must have exactly its recorded length (C4), or else makes a new one. It holds no
  /// descriptor until its first write.
  virtual content_ptr<content_writer> open_writer(const upload& row) = 0;
  /// Whether a `write` mostly just copies to memory, so that it is not worth a thread of its own.
  virtual bool buffers_writes() const = 0;

  virtual std::unique_ptr<content_batch> begin() = 0;
  /// How many operations are worth putting in one batch.
  virtual std::size_t batch_limit() const = 0;

  /// Makes a closed, durable source of the row's staged content in place. Returns nothing if that
  /// needs a copy. This and the next two calls throw `not_found` while an object that they need is
  /// missing and may yet appear: see `max_object_delay`.
  virtual std::optional<source> make_source(const upload& row) = 0;
  /// Passes on readers that together hold the row's staged content, in order.
  virtual void read_staged(const upload& row,
                           const std::function<void(content_reader&)>& visit) = 0;
  /// Begins a source of `length` bytes, which is named by the row's token.
  virtual std::unique_ptr<source_writer> open_source(const upload& row, std::uint64_t length) = 0;
  /// Whether another program may have changed the staged bytes, so that they must be hashed again.
  virtual bool may_have_changed(const upload& row) = 0;
  /// Whether the row's source needs another `make_source` before it is verified. Each source is
  /// committed before the next call. Does not block.
  virtual bool needs_preparing(const upload& /*row*/) const { return false; }

  /// Reads the row's `approved_source`, before it is published.
  virtual content_ptr<content_reader> read_source(const upload& row) = 0;
  /// Reads published content. Throws `content_conflict` if it is missing or has another length.
  virtual content_ptr<content_reader> read_published(const upload& row) = 0;

  /// Says where a PUBLISHING upload's content is: `published` if anything has the public name. It
  /// looks for the source first, so that a concurrent publish is never taken for a loss.
  virtual whereabouts locate(const upload& row) = 0;
  /// How late a missing object may still appear, because a request that got no answer may still be
  /// running. No call waits that long: the actors postpone the upload with `rules::note_missing`.
  virtual duration max_object_delay() const { return {}; }

  /// Whether the row's publish may leave something for `remove_leftovers`. Does not block.
  virtual bool has_leftovers(const upload& row) const = 0;

  /// Throws `content_conflict` unless the row's segments are as recorded. Changes nothing.
  virtual void check_staged(const upload& row) = 0;

  virtual void list_staged(const visitor<staged_name>& visit) = 0;
  virtual void list_published(const visitor<std::string>& visit) = 0;
  /// Whether the row's segments or source use this name.
  virtual bool refers_to(const upload& row, const staged_name& name) const = 0;
  virtual void discard(const staged_name& name) = 0;

  /// The space that may still be promised. A store without a limit always gives nothing.
  virtual std::optional<std::uint64_t> room() = 0;
  /// Throws if a cheap test shows that the store cannot be written. A full store passes.
  virtual void expect_writable() {}

  /// Reads the store id from the storage, and returns it, or empty if there is none. Throws if a
  /// part of the store has been moved away or replaced since it was opened.
  virtual std::string store_id() = 0;
  /// Durably gives the store an id, unless it has one.
  virtual void adopt_store_id(const std::string& id) = 0;

  /// Returns the store's note of the database's last change, which reveals a database restored from
  /// an older backup. It is empty if there is none, and a crash may have torn it.
  virtual std::string read_last_change() = 0;
  /// Replaces the note with at most 512 bytes. It makes nothing durable.
  virtual void write_last_change(const std::string& text) = 0;
  virtual void sync_last_change() = 0;

  /// A store may keep small uploads in a journal, if no other node uses it. The node calls this
  /// once, before it serves. It restores what a power cut has lost, and switches the journal on.
  virtual void open_journal(const row_finder& /*find*/) {}
  /// Whether the journal has files, from this process or from another.
  virtual bool has_journal_files() { return false; }
  /// Whether this process has records in the journal. Does not block.
  virtual bool needs_trim() const { return false; }
  /// Makes the files of those records durable by themselves, and then removes the records.
  virtual void trim_journal(const row_finder& /*find*/) {}

  /// Where an application finds published content, in the form of tusd's `Storage` field.
  virtual std::vector<std::pair<std::string, std::string>> address_of(const upload& row) const = 0;
};

/// Passes on all that a reader holds, at most `chunk_bytes` at a time.
void read_all(content_reader& reader, const std::function<void(std::string_view)>& take,
              std::size_t chunk_bytes = std::size_t{256} << 10);

/// The raw SHA-256 of all that a reader holds.
std::string digest_of(content_reader& reader);

}  // namespace berth
