#include "io/admin/documents.hpp"

#include "base/encoding.hpp"
#include "base/time.hpp"
#include "io/access/scopes.hpp"

namespace berth::admin {
namespace {

json text_or_null(const std::string& text) {
  return text.empty() ? json() : json(text);
}

json count_or_null(std::optional<std::uint64_t> count) {
  return count ? json(*count) : json();
}

bool is_utf8(const std::string& bytes) {
  const json text = bytes;
  return text.dump(-1, ' ', false, json::error_handler_t::replace) ==
         text.dump(-1, ' ', false, json::error_handler_t::ignore);
}

void add_metadata(json& document, const upload_metadata& metadata) {
  document["metadata"] = json::object();
  for (const auto& [key, value] : metadata.pairs()) {
    document["metadata"][key] = value;
    if (!is_utf8(value)) document["metadata_base64"][key] = to_base64(value);
  }
}

json recovery_document(const recovery_entry& entry, const principal& reader) {
  return {{"since", to_rfc3339(entry.since)},
          {"attempts", entry.attempts},
          {"parked", entry.parked},
          {"last_error", text_or_null(may(reader, action::administer) ? entry.last_error : "")}};
}

bool is_for_operators(std::string_view event) {
  return event == "postponed" || event == "parked" || event == "retried" || event == "abandoned";
}

json upload_summary(const upload& row, const principal& reader) {
  json document = {
      {"id", row.id.text()},
      {"tenant", row.tenant},
      {"owner", text_or_null(row.owner)},
      {"path", text_or_null(row.path)},
      {"kind", name_of(row.kind)},
      {"state", name_of(row.state)},
      {"ambiguous", is_ambiguous(row)},
      {"offset", row.offset},
      {"length", count_or_null(row.length)},
      {"sha256", text_or_null(to_hex(row.digest))},
      {"reason", text_or_null(row.outcome ? row.outcome->reason : "")},
      {"recovery", row.recovery ? recovery_document(*row.recovery, reader) : json()},
      {"created_at", to_rfc3339(row.created_at)},
      {"updated_at", to_rfc3339(row.updated_at)},
      {"expires_at", text_or_null(can_expire(row) ? to_rfc3339(row.expires_at) : "")},
  };
  add_metadata(document, row.metadata);
  return document;
}

}  // namespace

json upload_document(const upload& row, const principal& reader) {
  json document = upload_summary(row, reader);
  for (const upload_id& part : row.parts) document["parts"].push_back(part.text());
  json& history = document["history"] = json::array();
  for (const history_entry& entry : row.history.entries()) {
    const bool shown = may(reader, action::administer) || !is_for_operators(entry.event);
    history.push_back({{"at", to_rfc3339(entry.at)},
                       {"event", entry.event},
                       {"detail", shown ? entry.detail : ""}});
  }
  return document;
}

json upload_page_document(const upload_page& page, const principal& reader) {
  json items = json::array();
  for (const snapshot& row : page.uploads) items.push_back(upload_summary(*row, reader));
  return page_document("uploads", std::move(items), page.next);
}

json tenant_document(const tenant_account& account) {
  return {{"name", account.name},
          {"bytes", account.used.bytes},
          {"open_uploads", account.used.open_uploads},
          {"quota_bytes", count_or_null(account.limits.bytes)},
          {"quota_uploads", count_or_null(account.limits.open_uploads)}};
}

json key_document(const api_key& key) {
  return {{"id", key.id},
          {"tenant", key.tenant},
          {"name", text_or_null(key.label)},
          {"scopes", names_of_scopes(key.scopes)},
          {"created_at", to_rfc3339(key.created_at)},
          {"revoked_at", text_or_null(key.revoked_at ? to_rfc3339(*key.revoked_at) : "")}};
}

json page_document(const std::string& name, json items, const std::string& next) {
  json page = {{"next_cursor", text_or_null(next)}};
  page[name] = std::move(items);
  return page;
}

std::string to_text(const json& document) {
  return document.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace berth::admin
