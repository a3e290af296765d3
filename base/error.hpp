#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

/// Why a request failed. The names are public: they are the problem types of the HTTP interface.
enum class errc : std::uint8_t {
  invalid_request,
  unauthenticated,
  forbidden,
  refused,  ///< A hook said no.
  not_found,
  gone,       ///< The upload was cancelled, deleted, rejected or lost, or it expired.
  not_ready,  ///< Only a READY upload can be read.
  duplicate,  ///< The id, name or idempotency key is taken.
  offset_mismatch,
  length_mismatch,  ///< Two statements of the length disagree.
  too_large,
  already_complete,
  not_appendable,  ///< The upload is a concatenation of others.
  quota_exceeded,
  rate_limited,
  no_space,
  stale_token,
  lease_held,         ///< Another writer's lease is live, or a concatenation reads the upload.
  content_conflict,   ///< Staged content differs from its record (C4).
  checksum_mismatch,  ///< One request's bytes are damaged, and are dropped.
  digest_mismatch,    ///< The whole upload has another digest, and is rejected.
  rejected,
  verifying,
  ambiguous_completion,  ///< The content may be published, but the row is not READY (C8).
  overloaded,
  draining,
  unavailable,      ///< A store or a check failed, and nothing was changed.
  outcome_unknown,  ///< A commit may or may not take effect, now or later.
  wrong_store,      ///< Database and storage do not belong together.
  internal,
};

/// The public name of a code, such as `stale-token`.
std::string_view name_of(errc code);

/// What a hook wants the client to be told. Empty members leave berth's own answer as it is.
struct hook_reply {
  unsigned status = 0;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

struct error {
  errc code = errc::internal;
  /// Tells the client the cause. It never contains a path or SQL.
  std::string message;
  /// For the operator's log only.
  std::string detail;
  /// The durable offset, where the client can continue from it.
  std::optional<std::uint64_t> offset;
  std::shared_ptr<const hook_reply> reply;
  /// The upload's id. It is set with `verifying`, since a creating client does not know it yet.
  std::string upload;
};

/// The code that `name_of` gives this name.
std::optional<errc> errc_named(std::string_view name);

/// Whether the error says that verification has rejected the upload for good.
bool is_verdict(const error& cause);

error shutting_down();

/// The message, followed by the detail if there is one.
std::string describe(const error& cause);

/// Carries an error up one stack. Between actors and threads it travels in a `result`.
class failure : public std::exception {
 public:
  explicit failure(error cause) : cause_(std::move(cause)) {}
  const error& cause() const { return cause_; }
  const char* what() const noexcept override { return cause_.message.c_str(); }

 private:
  error cause_;
};

[[noreturn]] void fail(errc code, std::string message, std::string detail = {});

}  // namespace berth
