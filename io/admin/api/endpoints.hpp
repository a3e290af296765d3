#pragma once

// Where each operation is in the HTTP API. The server routes by this table, and the commands build
// their requests from it. `openapi.json` describes the same endpoints to users.

#include <tuple>

#include "io/admin/operations.hpp"

namespace berth::admin {

inline constexpr std::string_view api_root = "/api/v1/";

/// A GET takes the operation's parameters from the query, and other methods from a JSON body.
template <class Operation>
struct endpoint {
  /// The `operationId` in `openapi.json`, and the message in the audit log.
  std::string_view name;
  std::string_view method;
  /// Below `api_root`. A `*` stands for the operation's subject.
  std::string_view path;
  unsigned status = 200;
};

inline constexpr std::tuple endpoints{
    endpoint<show_identity>{"show_identity", "GET", "me"},
    endpoint<list_uploads>{"list_uploads", "GET", "uploads"},
    endpoint<show_upload>{"show_upload", "GET", "uploads/*"},
    endpoint<delete_upload>{"delete_upload", "DELETE", "uploads/*", 204},
    endpoint<show_usage>{"show_usage", "GET", "usage"},
    endpoint<create_grant>{"create_grant", "POST", "grants", 201},
    endpoint<create_link>{"create_link", "POST", "links", 201},
    endpoint<list_tenants>{"list_tenants", "GET", "tenants"},
    endpoint<show_tenant>{"show_tenant", "GET", "tenants/*"},
    endpoint<set_tenant>{"set_tenant", "PATCH", "tenants/*"},
    endpoint<list_keys>{"list_keys", "GET", "keys"},
    endpoint<create_key>{"create_key", "POST", "keys", 201},
    endpoint<revoke_key>{"revoke_key", "DELETE", "keys/*"},
    endpoint<list_recovery>{"list_recovery", "GET", "recovery"},
    endpoint<show_recovery>{"show_recovery", "GET", "recovery/*"},
    endpoint<retry_recovery>{"retry_recovery", "POST", "recovery/*/retry"},
    endpoint<abandon_recovery>{"abandon_recovery", "POST", "recovery/*/abandon"},
};

}  // namespace berth::admin
