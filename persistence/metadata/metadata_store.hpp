#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <set>
#include "base/result.hpp"
#include "messages/requests.hpp"

namespace berth {

/// A request to apply one lifecycle rule to one upload.
struct change {
  upload_id id;
  /// The rule starts from an empty row, and the result is inserted.
  bool creates = false;
  /// Gets the row, locked, and the database's time. It refuses by throwing `failure`. It is pure,
  /// and may be called again if the transaction is retried.
  std::function<void(upload& row, timestamp now)> rule;
  /// For a creation under a grant: how many uploads other than parts the grant may have. All its
  /// parts together may reserve that many times its largest size.
  std::optional<std::uint64_t> grant_count;
  /// When the grant expires. The grant's counters may be deleted from a day after that.
  std::optional<timestamp> grant_expires_at;
};

struct applied_changes {
  std::vector<result<snapshot>> outcomes;
  /// For each change, whether nobody may hear of it before the next `write_note` has returned.
  std::vector<bool> awaits_note;
};

enum class duty : std::uint8_t { recovery, cleanup };

/// The rows of all uploads. Calls block, may come from any thread, and throw `failure`:
/// `unavailable` or `no_space` if nothing was changed, and `outcome_unknown` otherwise.
class metadata_store {
 public:
  virtual ~metadata_store() = default;

  /// Applies changes in order, in one durable transaction, and gives each one's row afterwards.
  /// A refused change leaves no trace and does not disturb the others. With each row go its
  /// tenant's usage and its events for the outbox. A rule that changes nothing writes nothing.
  ///
  /// Refusals, besides the rule's own: `not_found`; `duplicate` for a taken id; and for a change
  /// that reserves more, `quota_exceeded` first, then `no_space` if all pending bytes would exceed
  /// `room`. A creation whose idempotency key is taken gives the row that has it, unchanged.
  virtual std::vector<result<snapshot>> apply(std::span<const change> changes,
                                              std::optional<std::uint64_t> room) = 0;

  /// The two halves of `apply`, for a store that keeps a note of its last change in the storage.
  /// Only the second waits for the storage.
  virtual applied_changes apply_before_note(std::span<const change> changes,
                                            std::optional<std::uint64_t> room) {
    return {.outcomes = apply(changes, room), .awaits_note = std::vector<bool>(changes.size())};
  }
  virtual void write_note() {}

  /// A plain read of what is durable. Null if there is no such upload.
  virtual snapshot find(const upload_id& id) = 0;

  /// Uploads whose `recovery_due_at` or `cleanup_due_at` is at most `ahead` from now, earliest
  /// first, and without those of `skipped_tenants`. Uses an index.
  virtual std::vector<snapshot> due(duty which, duration ahead, std::size_t limit,
                                    const std::set<std::string>& skipped_tenants = {}) = 0;

  /// Concatenations that are asleep although their awaited part has stopped receiving bytes. With a
  /// `part`, only those that await it. Uses an index, and reads no row of a concatenation.
  virtual std::vector<upload_id> ready_to_wake(const std::optional<upload_id>& part,
                                               std::size_t limit) = 0;

  /// Deletes the rows of these uploads, if they are purged and not waiting for missing content.
  virtual void forget(std::span<const upload_id> ids) = 0;

  /// Returns the random id that the database got when it was made. Its storage has the same id.
  virtual std::string store_id() = 0;
};

}  // namespace berth
