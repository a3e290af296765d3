#pragma once

// Serves the management operations over HTTP.

#include "io/admin/operations.hpp"
#include "io/http/route.hpp"

namespace berth {
class node;
}

namespace berth::admin {

/// Something that a caller changed or minted.
struct audit_record {
  std::string_view request_id;
  std::string_view operation;
  /// The id or name of what it concerned. Never a secret.
  std::string_view subject;
  std::string_view principal;
};

/// Admission identifies the caller, and then a worker runs the operation. `audit` is called on any
/// thread. `actors` and `stores` outlive the route's requests.
http::route api_route(const node& actors, const backend& stores,
                      void (*audit)(const audit_record&));

}  // namespace berth::admin
