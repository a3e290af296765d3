#pragma once

// The management API under `/api/v1`. The same operations answer over HTTP and inside the
// administrative commands. `openapi.json` describes them.

#include <functional>
#include <string_view>

#include "io/http/route.hpp"

namespace berth {
class accounts;
class catalog;
class credential_checker;
class metadata_store;
class node;
}  // namespace berth

namespace berth::admin {

inline constexpr std::string_view root = "/api/v1/";

/// What the operations act on. The referents outlive every request.
struct backend {
  metadata_store& metadata;
  const catalog& uploads;
  const accounts& tenants;
  credential_checker& credentials;
  /// Where uploads are made, as the server sees the path.
  std::string upload_path;
};

/// Something that a caller changed or minted.
struct audit_record {
  std::string_view request_id;
  std::string_view operation;
  /// The id or name of what it concerned. Never a secret.
  std::string_view subject;
  std::string_view principal;
};

/// Throws `forbidden`, or `unauthenticated` if the caller showed no credential.
void require_scope(const principal& who, scope needed, const caller& from);

/// Each request passes admission, and then runs on a worker. `audit` is called on any thread.
http::route make_route(const node& actors, backend stores,
                       std::function<void(const audit_record&)> audit);

/// Answers without actors, for a process that has opened the database itself. Blocks. A server that
/// runs on the database removes what this ends, now or at its next start.
http::response answer_directly(const backend& stores, const principal& who, http::request request);

}  // namespace berth::admin
