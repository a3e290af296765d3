// The operations that mint grants and download links. The signer refuses to pass on a right that
// the caller does not have.

#include "base/time.hpp"
#include "io/access/credentials.hpp"
#include "io/admin/operations.hpp"
#include "messages/path.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::admin {
namespace {

timestamp expiry_after(std::optional<std::uint64_t> seconds, timestamp now) {
  constexpr std::uint64_t default_seconds = 3600;
  // The cap prevents an overflow, and is long enough that the signer still refuses it.
  const auto capped = std::min<std::uint64_t>(seconds.value_or(default_seconds), UINT32_MAX);
  return now + std::chrono::seconds{static_cast<std::int64_t>(capped)};
}

}  // namespace

json create_grant::run(invocation& call) const {
  const timestamp now = system_time();
  const grant terms{
      .allowed = {.max_size = max_size, .types = types.value_or(std::vector<std::string>{})},
      .max_count = max_count.value_or(1),
      .metadata = metadata,
      .path_prefix = normal_path(path_prefix.value_or("")),
      .expires_at = expiry_after(expires_in, now)};
  const minted_grant minted = call.stores.credentials.mint().mint_grant(
      call.who, tenant_for(call.who, tenant.value_or("")), terms, now, owner.value_or(""));
  call.subject = minted.id;
  return {{"id", minted.id},
          {"token", minted.token},
          {"endpoint", call.uploads_url},
          {"expires_at", to_rfc3339(terms.expires_at)}};
}

json create_link::run(invocation& call) const {
  if (!upload) refuse_parameter("upload", "is needed: the id of the upload");
  const snapshot row = call.stores.metadata.find(upload_named(*upload));
  expect_sees(call.who, row.get());
  const timestamp now = system_time();
  const timestamp expires_at = expiry_after(expires_in, now);
  const auto token = call.stores.credentials.mint().mint_link(call.who, *row, expires_at, now);
  if (has_ended(*row)) fail(errc::gone, "The upload is " + std::string(name_of(row->state)) + ".");
  call.subject = *upload;
  return {{"url", call.uploads_url + *upload + "?token=" + token},
          {"token", token},
          {"expires_at", to_rfc3339(expires_at)}};
}

}  // namespace berth::admin
