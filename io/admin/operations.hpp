#pragma once

// What each endpoint does for a caller who holds its scope. Each throws `failure`.

#include "io/admin/service.hpp"
#include "messages/requests.hpp"

namespace berth::admin {

struct invocation {
  http::request request;
  principal who;
  /// The variable part of the path. An operation that makes something puts its id here.
  std::string subject;
  /// For `show_upload`: what admission let the caller see.
  snapshot row;
};

/// `text` as an id. What is no id names no upload.
upload_id upload_named(std::string_view text);
[[noreturn]] void no_such_upload();

/// The tenant that a caller names, or else their own. Only an administrator may name another.
std::string tenant_for(const principal& who, const std::optional<std::string>& named);

// These two do not block.
http::response show_identity(const backend& stores, invocation& call);
http::response show_upload(const backend& stores, invocation& call);

http::response list_uploads(const backend& stores, invocation& call);

http::response show_usage(const backend& stores, invocation& call);
http::response list_tenants(const backend& stores, invocation& call);
http::response show_tenant(const backend& stores, invocation& call);
http::response set_tenant(const backend& stores, invocation& call);

http::response list_keys(const backend& stores, invocation& call);
http::response create_key(const backend& stores, invocation& call);
http::response revoke_key(const backend& stores, invocation& call);

http::response create_grant(const backend& stores, invocation& call);
http::response create_link(const backend& stores, invocation& call);

http::response list_recovery(const backend& stores, invocation& call);
http::response show_recovery(const backend& stores, invocation& call);
http::response retry_recovery(const backend& stores, invocation& call);
http::response abandon_recovery(const backend& stores, invocation& call);

/// Applies one rule of the lifecycle, past the actors. The token that it raises fences them.
snapshot apply_rule(const backend& stores, const upload_id& id,
                    std::function<void(upload&, timestamp)> rule);

}  // namespace berth::admin
