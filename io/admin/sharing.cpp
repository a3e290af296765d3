// Grants and download links. The signer refuses to hand on more than the minter holds.

#include "base/time.hpp"
#include "io/access/credentials.hpp"
#include "io/admin/documents.hpp"
#include "io/admin/input.hpp"
#include "io/admin/operations.hpp"
#include "messages/path.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::admin {
namespace {

timestamp expiry_asked(const body_input& body, timestamp now) {
  constexpr std::uint64_t usual_seconds = 3600;
  // Far past what the signer allows, and far from overflowing.
  constexpr std::uint64_t beyond_any_limit = UINT32_MAX;
  const std::uint64_t seconds = body.count("expires_in").value_or(usual_seconds);
  return now + std::chrono::seconds{static_cast<std::int64_t>(std::min(seconds, beyond_any_limit))};
}

}  // namespace

http::response create_grant(const backend& stores, invocation& call) {
  const body_input body(call.request, {"max_size", "types", "max_count", "metadata", "expires_in",
                                       "tenant", "owner", "path_prefix"});
  const timestamp now = system_time();
  const grant terms{.allowed = {.max_size = body.count("max_size"),
                                .types = body.texts("types").value_or(std::vector<std::string>{})},
                    .max_count = body.count("max_count").value_or(1),
                    .metadata = body.metadata("metadata"),
                    .path_prefix = normal_path(body.text("path_prefix").value_or("")),
                    .expires_at = expiry_asked(body, now)};
  const minted_grant minted =
      stores.credentials.mint().mint_grant(call.who, tenant_for(call.who, body.text("tenant")),
                                           terms, now, body.text("owner").value_or(""));
  call.subject = minted.id;
  return json_response({{"id", minted.id},
                        {"token", minted.token},
                        {"endpoint", call.request.uploads_url},
                        {"expires_at", to_rfc3339(terms.expires_at)}},
                       201);
}

http::response create_link(const backend& stores, invocation& call) {
  const body_input body(call.request, {"upload", "expires_in"});
  const auto id = body.text("upload");
  if (!id) refuse_input("upload", "is needed: the id of the upload");
  const snapshot row = stores.metadata.find(upload_named(*id));
  if (!row || !call.who.sees(*row)) no_such_upload();
  const timestamp now = system_time();
  const timestamp expires_at = expiry_asked(body, now);
  const std::string token = stores.credentials.mint().mint_link(call.who, *row, expires_at, now);
  if (has_ended(*row)) fail(errc::gone, "The upload is " + std::string(name_of(row->state)) + ".");
  call.subject = *id;
  return json_response({{"url", call.request.uploads_url + *id + "?token=" + token},
                        {"token", token},
                        {"expires_at", to_rfc3339(expires_at)}},
                       201);
}

}  // namespace berth::admin
