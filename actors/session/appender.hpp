#pragma once

#include "actors/lease.hpp"
#include "actors/runtime/waiting.hpp"
#include "actors/session/stream_hasher.hpp"

namespace berth {

/// Takes the bytes of one writer from the session's mailbox to the store, and commits the offset.
/// Receiving, hashing and writing overlap.
class appender : public std::enable_shared_from_this<appender> {
 public:
  appender(store_actor& actor, snapshot row, std::shared_ptr<content_writer> writer,
           const write_intent& intent);

  const std::shared_ptr<lease>& held() const { return lease_; }
  bool is_open() const { return state_ < state::closing; }
  bool is_closed() const { return state_ == state::closed; }
  /// How long the writer has sent nothing.
  duration silence() const { return actor_.env().steady_now() - active_at_; }

  void append(bytes content, reply<done> answer);
  /// Extends the lease. It also commits the appended bytes, unless they have a checksum or end the
  /// upload.
  task<snapshot> renew();
  void on_tick();

  /// Ends the lease with a clean release. Later messages with its token get `refusal`. If the
  /// upload has all its bytes, it leaves the last commit to the finisher, and returns the source if
  /// one is ready. Throws if the writer has failed, now or before.
  task<std::optional<source>> close(release_writer request, error refusal);
  /// The reason why an appender that is not open refuses more bytes.
  const error& refusal() const { return *refusal_; }

 private:
  /// An appender alternates between `idle` and `writing`, and then moves only down this list.
  enum class state : std::uint8_t {
    idle,     ///< It takes bytes, and the next ones must start `write_in_background`.
    writing,  ///< It takes bytes, and `write_in_background` will write them.
    closing,  ///< It takes no more bytes, and is releasing the lease.
    failed,   ///< It writes no more bytes, and `give_up` has yet to end the lease.
    closed,
  };

  bool has_stopped() const { return state_ >= state::failed; }
  bool can_checkpoint() const;
  bool checkpoint_is_due() const;
  void start_writing();
  void mark_failed(error cause);
  void check_ending(const release_writer& request);

  task<> write_in_background(std::shared_ptr<appender> keep);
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
  /// It is null from the start of a flush until its commit has succeeded. Meanwhile nobody knows
  /// which length the row records, so not even an undo may touch the content.
  std::shared_ptr<content_writer> writer_;
  std::shared_ptr<stream_hasher> hasher_;
  /// The hashing of the last group, which may go on while the next group is written.
  std::optional<pending<done>> hashing_;
  /// Only the task that holds this uses the writer and the hasher.
  async_mutex mutex_;

  std::vector<bytes> queue_;
  /// Each append is answered once the bytes up to its offset are written.
  std::list<std::pair<std::uint64_t, reply<done>>> unanswered_;
  /// The offsets up to which bytes have been appended, have been written, and had been appended
  /// when the lease was last renewed.
  std::uint64_t received_;
  std::uint64_t written_;
  std::uint64_t renewed_ = received_;
  instant active_at_;
  instant committed_at_;
  /// Where a small request ends. Its last bytes are written and synced by the release.
  std::optional<std::uint64_t> small_end_;
  bool ends_with_digest_;
  state state_ = state::idle;
  std::optional<error> refusal_;
};

/// The largest length that an upload may have.
std::uint64_t size_limit(const upload& row, const policy& limits);

/// Refuses an upload that would reach past its length, or past its size limit.
void expect_fits(const upload& row, const policy& limits, std::uint64_t offset, std::uint64_t size);

}  // namespace berth
