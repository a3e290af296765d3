// Uploads, and those of them that are in the recovery queue.

#include "io/admin/documents.hpp"
#include "io/admin/input.hpp"
#include "io/admin/operations.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::admin {
namespace {

std::optional<upload_state> state_filter(const query_input& query) {
  const auto name = query.text("state");
  if (!name) return std::nullopt;
  if (const auto state = parse_state(*name)) return state;
  std::string choices = "must be one of";
  for (unsigned i = 0; i <= static_cast<unsigned>(upload_state::lost); ++i)
    choices.append(i == 0 ? " " : ", ").append(name_of(static_cast<upload_state>(i)));
  refuse_input("state", choices);
}

/// C13: a user lists only their own uploads.
std::string owner_filter(const query_input& query, const principal& who) {
  const std::string named = query.text("owner").value_or("");
  return who.is_tied_to_owner() ? who.owner_for(who.tenant, named) : named;
}

http::response act_on_recovery(const backend& stores, const invocation& call,
                               void (*rule)(upload&, timestamp, const std::string&)) {
  const snapshot changed =
      apply_rule(stores, upload_named(call.subject),
                 [&](upload& row, timestamp now) { rule(row, now, call.who.name); });
  return json_response(upload_document(*changed, call.who));
}

}  // namespace

void no_such_upload() {
  fail(errc::not_found, "There is no such upload.");
}

upload_id upload_named(std::string_view text) {
  auto id = upload_id::parse(text);
  if (!id) no_such_upload();
  return std::move(*id);
}

snapshot apply_rule(const backend& stores, const upload_id& id,
                    std::function<void(upload&, timestamp)> rule) {
  const change only{.id = id, .rule = std::move(rule)};
  return stores.metadata.apply({&only, 1}, std::nullopt).front().value();
}

http::response show_upload(const backend& /*stores*/, invocation& call) {
  return json_response(upload_document(*call.row, call.who));
}

http::response list_uploads(const backend& stores, invocation& call) {
  const query_input query(call.request, {"tenant", "owner", "state", "search", "created_from",
                                         "created_before", "limit", "cursor"});
  const auto tenant = query.text("tenant");
  const upload_filter filter{
      .tenant = !tenant && call.who.has(scope::admin) ? "" : tenant_for(call.who, tenant),
      .owner = owner_filter(query, call.who),
      .state = state_filter(query),
      .created_from = query.time("created_from"),
      .created_before = query.time("created_before"),
      .search = query.text("search").value_or("")};
  return json_response(upload_page_document(
      stores.uploads.list(filter, query.text("cursor").value_or(""), query.page_size()), call.who));
}

http::response list_recovery(const backend& stores, invocation& call) {
  const query_input query(call.request, {"limit", "cursor"});
  return json_response(upload_page_document(
      stores.uploads.recovery_queue(query.text("cursor").value_or(""), query.page_size()),
      call.who));
}

http::response show_recovery(const backend& stores, invocation& call) {
  const snapshot row = stores.metadata.find(upload_named(call.subject));
  if (!row) no_such_upload();
  if (!row->recovery) fail(errc::not_found, "The upload is not in the recovery queue.");
  return json_response(upload_document(*row, call.who));
}

http::response retry_recovery(const backend& stores, invocation& call) {
  return act_on_recovery(stores, call, rules::retry_recovery);
}

http::response abandon_recovery(const backend& stores, invocation& call) {
  return act_on_recovery(stores, call, rules::abandon_recovery);
}

}  // namespace berth::admin
