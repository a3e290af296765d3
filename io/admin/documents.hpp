#pragma once

// The JSON documents that the operations return.

#include "io/admin/operations.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::admin {

/// Describes an upload. Only an administrator sees recovery's errors, which may name paths.
json upload_document(const upload& row, const principal& reader);
/// Describes a page of uploads, without their parts and history.
json upload_page_document(const upload_page& page, const principal& reader);
json tenant_document(const tenant_account& account);
json key_document(const api_key& key);
/// Puts `items` under `name`, with `next` as the next page's cursor. `next` is empty on the last.
json page_document(const std::string& name, json items, const std::string& next);

/// Serializes a document. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const json& document);

}  // namespace berth::admin
