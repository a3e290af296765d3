#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "persistence/content/assembly.hpp"
#include "persistence/content/open.hpp"
#include "persistence/content/s3/bucket.hpp"
#include "servers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_disk.hpp"

namespace berth::testing {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

enum class storage_kind : std::uint8_t { disk, simulated, s3, s3_with_checks };

/// Runs the test that calls it once for each kind. BERTH_TEST_STORAGE, as `disk` or `s3`, narrows
/// them.
storage_kind each_storage();

/// Bytes in which no two stretches are alike.
std::string sample_bytes(std::size_t size, std::uint64_t seed = 1);
std::string read_whole(content_reader& reader);
/// The error that `work` throws. Its code is `internal` if it throws none.
error error_from(const std::function<void()>& work);

/// A new, empty store, and a way to its content that goes around it.
class content_fixture {
 public:
  explicit content_fixture(storage_kind kind, s3_options options = {});

  /// Another node's store on the same content.
  std::unique_ptr<content_store> open_again(const s3_options& options = {});
  /// `name` is below the root, such as `published/ID`.
  void overwrite(const std::string& name, const std::string& content);
  void overwrite(const staged_name& name, const std::string& content);
  std::vector<staged_name> staged() const;
  std::vector<std::string> published() const;
  /// Waits until each staged name is one that the row refers to.
  bool holds_only(const upload& row) const;

  const storage_kind kind;
  content_scratch directory;
  simulated_disk disk{1};
  /// Decides the fate of each call to the simulated disk.
  disk_interceptor faults;
  std::string location;
  std::unique_ptr<s3::client> requests;
  std::unique_ptr<s3::bucket> objects;
  std::unique_ptr<content_store> store;

 private:
  Catch::ScopedMessage kind_note_;
};

/// Takes one upload through a store as the actors do. Its row stands in for the database.
class driven_upload {
 public:
  driven_upload(content_store& store, const std::string& id, std::optional<std::uint64_t> length,
                upload_kind kind = upload_kind::plain);

  /// Raises the token, and opens a writer. Returns the writer before it, which is stale by now.
  content_ptr<content_writer> acquire();
  void write(std::string_view content);
  void undo();
  /// Flushes the writer, and commits the offset.
  void flush(after_flush next);
  /// Writes and flushes the body of one request.
  void append(std::string_view content);

  /// Takes the upload to PUBLISHING. Returns its digest, if the content had to be read for that.
  std::string approve(const std::vector<snapshot>& parts = {});
  void publish();
  /// Approves, publishes, and returns what is published.
  std::string finish(const std::vector<snapshot>& parts = {});
  /// Makes a finished part HELD.
  snapshot hold();
  void terminate();

  upload row;
  content_ptr<content_writer> writer;
  std::optional<source> whole;

 private:
  content_store& store_;
  std::string unflushed_;
};

/// One operation in a batch of its own.
void in_batch(content_store& store, const std::function<void(content_batch&)>& work);
void write_text(content_writer& writer, std::string_view content);

}  // namespace berth::testing
