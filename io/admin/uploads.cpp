// The operations on uploads and on the recovery queue.

#include "base/time.hpp"
#include "io/admin/documents.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::admin {
namespace {

std::optional<upload_state> state_filter(const filter_text& name) {
  if (name.empty()) return std::nullopt;
  if (const auto state = parse_state(name)) return state;
  std::string choices = "must be one of";
  for (unsigned i = 0; i <= static_cast<unsigned>(upload_state::lost); ++i)
    choices.append(i == 0 ? " " : ", ").append(name_of(static_cast<upload_state>(i)));
  refuse_parameter("state", choices);
}

std::optional<timestamp> time_filter(std::string_view name, filter_text text) {
  if (text.empty()) return std::nullopt;
  // In a URL, the plus of a time zone arrives as a space unless it was escaped.
  std::ranges::replace(text, ' ', '+');
  const auto time = from_rfc3339(text);
  if (!time) refuse_parameter(name, "must be a time such as 2026-03-01T09:30:00Z, or a date");
  return time;
}

snapshot find_visible(const invocation& call, std::string_view id) {
  snapshot row = call.stores.metadata.find(upload_named(id));
  expect_sees(call.who, row.get());
  return row;
}

/// Applies one rule of the lifecycle directly in the database. The rule raises the fencing token,
/// which stops any actor that is working on the upload.
json apply_rule(const invocation& call, const upload_id& id,
                std::function<void(upload&, timestamp)> rule) {
  const change only{.id = id, .rule = std::move(rule)};
  const snapshot changed = call.stores.metadata.apply({&only, 1}, std::nullopt).front().value();
  return upload_document(*changed, call.who);
}

}  // namespace

json list_uploads::run(invocation& call) const {
  const upload_filter filter{.tenant = listed_tenant(call.who, tenant),
                             .owner = listed_owner(call.who, owner),
                             .state = state_filter(state),
                             .created_from = time_filter("created_from", created_from),
                             .created_before = time_filter("created_before", created_before),
                             .search = search};
  return upload_page_document(call.stores.uploads.list(filter, page.cursor, page.limit.items),
                              call.who);
}

json show_upload::run(invocation& call) const {
  return upload_document(*find_visible(call, subject), call.who);
}

json delete_upload::run(invocation& call) const {
  return apply_rule(call, find_visible(call, subject)->id, [&](upload& row, timestamp now) {
    expect_may_end(call.who, row);
    // The cleanup claim expires at once, so that a server's cleaner can take it over.
    rules::terminate(row, now, {.lease = {}});
  });
}

json list_recovery::run(invocation& call) const {
  return upload_page_document(call.stores.uploads.recovery_queue(page.cursor, page.limit.items),
                              call.who);
}

json show_recovery::run(invocation& call) const {
  const snapshot row = find_visible(call, subject);
  if (!row->recovery) fail(errc::not_found, "The upload is not in the recovery queue.");
  return upload_document(*row, call.who);
}

json retry_recovery::run(invocation& call) const {
  return apply_rule(call, upload_named(subject), [&](upload& row, timestamp now) {
    rules::retry_recovery(row, now, call.who.name);
  });
}

json abandon_recovery::run(invocation& call) const {
  return apply_rule(call, upload_named(subject), [&](upload& row, timestamp now) {
    rules::abandon_recovery(row, now, call.who.name);
  });
}

}  // namespace berth::admin
