#pragma once

// What the actors need from outside, besides the stores. Tests and the simulation pass their own.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <cstdint>
#include "messages/principal.hpp"
#include "persistence/content/content_store.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth {

/// Runs each piece of blocking work at once, on a thread that is not an event loop. The workers
/// limit how many pieces there are.
class executor {
 public:
  virtual ~executor() = default;
  virtual void post(std::function<void()> work) = 0;
};

/// Turns a credential into a principal. Both calls throw `unauthenticated` for a bad one.
class authenticator {
 public:
  virtual ~authenticator() = default;
  /// Returns the principal without blocking, or nothing if `look_up` is needed to find it.
  virtual std::optional<principal> recognize(const std::string& credential) = 0;
  /// Returns the principal. Blocks, on any thread. Throws `unavailable` if it cannot tell.
  virtual principal look_up(const std::string& credential) = 0;
};

/// Lets the application refuse or change a creation, and refuse a termination. Calls block, on any
/// thread, and throw `refused` or `unavailable`.
class gatekeeper {
 public:
  virtual ~gatekeeper() = default;
  /// May change the proposal's id, owner, metadata and origin. Gives what to add to the answer, or
  /// null.
  virtual std::shared_ptr<const hook_reply> before_create(const caller& from, upload& proposal) = 0;
  virtual bool guards_termination() const = 0;
  virtual void before_terminate(const caller& from, const upload& row) = 0;
};

/// One step of verification (C6).
class check {
 public:
  virtual ~check() = default;
  /// Whether this check must examine the upload. Never blocks.
  virtual bool applies_to(const upload& row) const = 0;
  /// Blocks, on any thread, within a time limit of its own. Returning approves. Throwing `rejected`
  /// refuses for good; any other error is no answer, and the upload waits.
  virtual void examine(const upload& row, content_reader& content) = 0;
};

/// Something noteworthy that happened in an actor. The server logs and counts each one, and the
/// simulation uses them to show that it has reached every rare branch.
BOOST_DEFINE_FIXED_ENUM_CLASS(probe, std::uint8_t, created, creation_compensated,
                              compensation_failed, takeover, sealed, stale_token_refused,
                              append_failed, conflict, assembled, check_unanswered, rejected,
                              published, finish_interrupted, ambiguous_completion, actor_crashed,
                              recovery_resumed, recovery_published_source, recovery_found_published,
                              recovery_found_lost, recovery_parked, recovery_postponed,
                              recovery_held_in_memory, expired, purged, purge_failed,
                              stale_claim_reclaimed, forgotten, stray_removed, journal_trimmed,
                              scan_failed, event_delivered, event_postponed)
inline constexpr std::size_t probe_count = static_cast<std::size_t>(probe::event_postponed) + 1;

/// The enumerator's own name, such as `stale_claim_reclaimed`.
inline std::string_view name_of(probe what) {
  return boost::describe::enum_to_string(what, "");
}

/// Receives the probes that actors report. Called from any thread.
class observer {
 public:
  virtual ~observer() = default;
  /// `id` is empty if the probe is not about a single upload.
  virtual void note(probe what, const upload_id& id, std::string_view detail) = 0;
};

/// What the application says to an event that it has taken.
enum class receipt : std::uint8_t {
  noted,
  stop_upload,  ///< Cancel the upload if it is still unfinished.
};

/// Receives the outbox's events from the notifier.
class event_sink {
 public:
  virtual ~event_sink() = default;
  /// Blocks, on any thread, for at most `delivery_timeout`. If it throws, the event is sent again
  /// later.
  virtual receipt deliver(const outbox_event& event) = 0;
  virtual duration delivery_timeout() const = 0;
};

}  // namespace berth
