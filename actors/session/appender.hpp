#pragma once

#include "actors/lease.hpp"
#include "actors/runtime/waiting.hpp"
#include "actors/session/stream_hasher.hpp"

namespace berth {

/// The bytes of one writer, from the mailbox to the commit. Receiving, hashing and writing overlap.
class appender : public std::enable_shared_from_this<appender> {
 public:
  appender(store_actor& actor, snapshot row, std::shared_ptr<content_writer> writer,
           const write_intent& intent);

  const std::shared_ptr<lease>& held() const { return lease_; }
  bool is_open() const { return !closing_; }
  bool is_closed() const { return writer_ == nullptr; }
  /// How long the writer has sent nothing.
  duration silence() const { return actor_.env().now() - active_at_; }

  void append(bytes content, reply<done> duty);
  /// Commits all that was appended, unless it has a checksum or ends the upload, and extends the
  /// lease.
  task<snapshot> renew();
  void on_tick();

  /// Ends the lease with a clean release. Later messages under its token get `refusal`. At full
  /// length the last commit is left staged for the finisher, and a ready source may be given.
  /// Throws if the writer has failed, now or before.
  task<std::optional<source>> close(release_writer request, error refusal);
  /// Why a writer that is not open takes no more.
  const error& refusal() const { return *refusal_; }

 private:
  bool commits_whole() const { return hasher_->has_checksums(); }
  bool can_checkpoint() const;
  bool checkpoint_is_due() const;
  void start_pump();
  void break_off(error cause);
  void check_ending(const release_writer& request);

  task<> pump(std::shared_ptr<appender> keep);
  task<> write_queued();
  task<> write_group();
  task<> write_beside_hashing(std::vector<bytes> chunks, std::uint64_t size);
  task<> await_hashing();
  task<> make_room(std::uint64_t size);
  task<> checkpoint();
  task<flushed> flush(std::vector<bytes> last, after_flush next, bool undo = false);
  task<std::optional<source>> release(release_writer request);
  task<std::optional<source>> release_unchanged();
  task<error> record_conflict(error conflict);
  task<> give_up(error cause);

  store_actor& actor_;
  std::shared_ptr<lease> lease_;
  std::shared_ptr<content_writer> writer_;
  std::shared_ptr<stream_hasher> hasher_;
  /// Of the last group, which may still be hashed while the next is written.
  std::optional<pending<done>> hashing_;
  /// Whoever has the turn has the writer and the hasher.
  async_mutex disk_;

  std::vector<bytes> queue_;
  /// Each is answered once the bytes up to its offset are written.
  std::list<std::pair<std::uint64_t, reply<done>>> credits_;
  /// The offsets after all that was appended, and after all that left the queue.
  std::uint64_t received_;
  std::uint64_t written_;
  timestamp active_at_;
  timestamp committed_at_;
  /// Where a small request ends. Its last bytes wait for the release, and share its sync batch.
  std::optional<std::uint64_t> small_end_;
  bool ends_with_digest_;
  bool bytes_since_renewal_ = false;
  bool pumping_ = false;
  bool closing_ = false;
  /// A flush has begun whose commit has not succeeded. The writer then touches no file.
  bool in_doubt_ = false;
  bool failed_ = false;
  std::optional<error> refusal_;
};

/// The largest length that an upload may have.
std::uint64_t size_limit(const upload& row, const policy& limits);

/// Refuses an upload that would reach past its length, or past its size limit.
void expect_fits(const upload& row, const policy& limits, std::uint64_t offset, std::uint64_t size);

}  // namespace berth
