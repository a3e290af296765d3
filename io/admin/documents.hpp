#pragma once

// The JSON forms of what the API gives.

#include <nlohmann/json.hpp>

#include "io/http/route.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::admin {

/// What recovery noted may name paths and keys, so only an administrator is shown it.
nlohmann::json upload_summary(const upload& row, const principal& reader);
/// The summary and the history.
nlohmann::json upload_document(const upload& row, const principal& reader);
nlohmann::json upload_page_document(const upload_page& page, const principal& reader);

nlohmann::json tenant_document(const tenant_account& account);
nlohmann::json key_document(const api_key& key);

/// An empty `next` ends the list.
nlohmann::json page_document(const std::string& name, nlohmann::json items,
                             const std::string& next);

/// Broken UTF-8 becomes U+FFFD.
http::response json_response(const nlohmann::json& document, unsigned status = 200);

}  // namespace berth::admin
