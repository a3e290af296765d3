#pragma once

// The keys under which an object store keeps uploads, relative to the store's prefix.

#include "persistence/content/content_store.hpp"

namespace berth {

constexpr std::string_view staging_prefix = "staging/";
constexpr std::string_view published_prefix = "published/";

/// `published/ID`, `staging/ID/`, and `staging/ID/TOKEN-SERIAL`.
std::string published_key(const upload_id& id);
std::string staging_folder(const upload_id& id);
std::string staged_key(const upload_id& id, fencing_token token, std::uint64_t serial);

/// Gives nothing for a key that `staged_key` did not make.
std::optional<staged_name> name_of_object(const std::string& key);

}  // namespace berth
