#pragma once

// The typed actors behind admission, and where they find each other.

#include <atomic>
#include <mutex>

#include "actors/environment.hpp"
#include "messages/interfaces.hpp"

namespace berth {

/// Blocking work. It reports by throwing `failure`.
struct job {
  std::function<void()> run;
  /// The tenant whose share of the worker this uses. Jobs without a tenant have one share together.
  std::string tenant;
};
/// Blocking work on a `content_batch`. Its effects are durable only once the batch has committed.
struct content_job {
  std::function<void(content_batch&)> run;
  std::string tenant;
};
/// A thread tells its worker actor that a batch is done. Destroying this message sends the batch's
/// answers, so they reach the event loop in one message, and are sent even if the worker has
/// crashed.
struct batch_finished {
  std::shared_ptr<void> batch;
};
/// A worker sends this to itself before it starts a batch. Work that is already in its mailbox
/// arrives first, and joins the batch.
struct batch_gathered {};

/// A worker queues its work and runs it in batches. If its queue is full, it answers `overloaded`.
template <class Work, class Answer>
using worker_actor = caf::typed_actor<answers<Work, Answer>, caf::reacts_to<batch_finished>,
                                      caf::reacts_to<batch_gathered>>;
using metadata_worker = worker_actor<change, snapshot>;
using content_worker = worker_actor<content_job, done>;
using job_worker = worker_actor<job, done>;

/// The supervisor sends this at a fixed interval. All timed work happens in response to it.
struct tick {};
struct drain_request {};
/// This node has committed changes to uploads, which may have put events in the outbox.
struct changes_committed {};

/// A request that admission has let in.
template <class Request>
struct admitted {
  principal who;
  upload_id id;
  Request request;
};
struct session_start {
  snapshot row;
  /// This writer was opened with the fencing token in `row`. It is null for a concatenation, which
  /// takes no bytes of its own.
  std::shared_ptr<content_writer> writer;
  std::optional<write_intent> intent;
};
/// Recovery hands a session an upload that has all its bytes, is not yet approved, and that no node
/// was finishing.
struct resume_finishing {
  snapshot row;
  /// Whether the answer comes only when the finisher has ended, and not as soon as it has started.
  bool answers_at_end = false;
};

/// A part may have stopped receiving bytes, so the concatenations that await it should wake. If
/// this or the next message is lost, recovery's regular sweep wakes them.
struct part_finished {
  upload_id id;
};

/// Asks recovery to wake a sleeping concatenation whose parts have all stopped receiving bytes.
struct wake_concatenation {
  upload_id id;
};
/// Asks recovery to take an upload over at once, because its session has failed or its completion
/// is ambiguous (C8).
struct escalation {
  upload_id id;
};
/// A session tells the supervisor that it is idle and can go. `requests_seen` lets the supervisor
/// notice a request that is still on its way.
struct retirement {
  upload_id id;
  caf::actor_id session = 0;
  std::uint64_t requests_seen = 0;
};
struct verification {
  snapshot row;
};
struct purge_request {
  snapshot claimed;
};

/// What the supervisor routes to the session of an upload.
using routed_actor = caf::typed_actor<
    // Hands a new upload's first token to its session.
    answers<admitted<session_start>, opened>,
    // These three are described at `admission_actor`.
    answers<admitted<acquire_writer>, opened>, answers<admitted<query_offset>, snapshot>,
    answers<admitted<cancel_upload>, done>, answers<admitted<resume_finishing>, done>,
    // Is answered once writers have committed and finishers have ended.
    answers<drain_request, done>, caf::reacts_to<tick>>;

using session_actor = routed_actor::extend_with<writer_actor>;
using supervisor_actor =
    routed_actor::extend<caf::reacts_to<escalation>, caf::reacts_to<retirement>>;

/// A successful answer approves the upload, and `rejected` refuses it. After any other error, the
/// upload is verified again later (C6).
using verifier_actor = caf::typed_actor<answers<verification, done>>;
using recovery_actor = caf::typed_actor<caf::reacts_to<escalation>, caf::reacts_to<part_finished>,
                                        caf::reacts_to<wake_concatenation>, caf::reacts_to<tick>>;
/// A purge removes the content of an upload that the sender has ended, and releases its quota.
using cleaner_actor = caf::typed_actor<answers<purge_request, done>, caf::reacts_to<tick>>;
using notifier_actor = caf::typed_actor<caf::reacts_to<tick>, caf::reacts_to<changes_committed>>;

/// The handle of an actor that the supervisor may replace.
template <class Handle>
class actor_slot {
 public:
  Handle get() const {
    const std::scoped_lock lock(mutex_);
    return holder_;
  }
  void set(Handle holder) {
    const std::scoped_lock lock(mutex_);
    holder_.swap(holder);
  }

 private:
  mutable std::mutex mutex_;
  Handle holder_;
};

struct actor_registry {
  explicit actor_registry(const environment& given) : env(given) {}

  const environment& env;
  std::atomic<bool> draining = false;
  std::atomic<bool> stopped = false;

  actor_slot<supervisor_actor> supervisor;
  actor_slot<admission_actor> admission;
  actor_slot<verifier_actor> verifier;
  actor_slot<recovery_actor> recovery;
  actor_slot<cleaner_actor> cleaner;
  actor_slot<notifier_actor> notifier;

  // Work that can be slow has a worker for its kind, so that it holds up no other kind (C14).
  actor_slot<metadata_worker> changes;  ///< Group commit.
  actor_slot<content_worker> syncs;     ///< Small writes and publishes, with shared syncs.
  actor_slot<content_worker> removals;  ///< Removal of content.
  actor_slot<job_worker> lookups;       ///< Reads of one row.
  actor_slot<job_worker> openings;      ///< Opening staged and published files.
  actor_slot<job_worker> scans;         ///< Reads of many rows, and the management API.
  actor_slot<job_worker> transfers;     ///< Large writes, and their hashing.
  actor_slot<job_worker> bulk;        ///< Work on whole files or listings, which can take minutes.
  actor_slot<job_worker> downloads;   ///< Reads for clients.
  actor_slot<job_worker> checks;      ///< The verifier's checks.
  actor_slot<job_worker> queries;     ///< Credentials, and the search for work that is due.
  actor_slot<job_worker> hooks;       ///< The hooks that a request waits for.
  actor_slot<job_worker> deliveries;  ///< Events on their way to the application.
};

}  // namespace berth

template <class Request>
struct caf::allowed_unsafe_message_type<berth::admitted<Request>> : std::true_type {};
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::change)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::content_job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::batch_finished)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::batch_gathered)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::tick)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::part_finished)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::wake_concatenation)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::changes_committed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::drain_request)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::escalation)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::retirement)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::verification)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::purge_request)
