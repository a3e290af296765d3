#pragma once

// The JSON documents that the operations return.

#include "io/admin/operations.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::admin {

/// Recovery's errors may name paths and object keys, so only an administrator is shown them.
json upload_document(const upload& row, const principal& reader);
/// The uploads of a page come without their parts and history.
json upload_page_document(const upload_page& page, const principal& reader);
json tenant_document(const tenant_account& account);
json key_document(const api_key& key);
/// `next` is the cursor of the next page, or empty on the last.
json page_document(const std::string& name, json items, const std::string& next);

/// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const json& document);

}  // namespace berth::admin
