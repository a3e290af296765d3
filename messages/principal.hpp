#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "messages/upload.hpp"

namespace berth {

/// An HTTP request as hooks see it.
struct request_summary {
  std::string method;
  std::string uri;
  std::string remote_address;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// The sender of a request, before its credential has been checked.
struct caller {
  /// An API key, a JWT, a grant or a link's signature. Empty for an anonymous caller.
  std::string credential;
  /// Null unless hooks are configured.
  std::shared_ptr<const request_summary> request;
};

enum class scope : std::uint8_t {
  upload = 1,       ///< Create, resume and append; see the status; cancel an unfinished upload.
  read = 2,         ///< Download, and see the status.
  remove = 4,       ///< Cancel or delete any upload.
  list = 8,         ///< List uploads, and see usage.
  share = 16,       ///< Mint grants and download links.
  admin = 32,       ///< Every other scope, in every tenant; keys, tenants and recovery.
  all_owners = 64,  ///< Lets a user's credential reach the uploads of the tenant's other users.
};

/// What a backend allows a browser or phone.
struct grant {
  restrictions allowed;
  std::uint64_t max_count = 1;
  /// These pairs are set on each upload, and override the client's.
  upload_metadata metadata;
  /// The folder that each upload's path is put in, in normal form, or empty.
  std::string path_prefix;
  /// After this time the grant creates no uploads, but can still resume those that it created.
  timestamp expires_at{};
};

inline constexpr std::string_view anonymous_tenant = "anonymous";

/// Who is asking, once the credential has been checked. `authorization.cpp` defines its rules.
struct principal {
  std::string tenant;
  /// The user that the credential names. Empty if it speaks for the whole tenant.
  std::string owner;
  /// A set of `scope` bits.
  std::uint8_t scopes = 0;
  /// Names the key or subject in logs and histories. Never a secret.
  std::string name;
  /// Confines the principal to the uploads that this grant began, and those of the grant's owner.
  std::shared_ptr<const grant> granted;
  /// Confines the principal to one upload, as a download link does.
  std::optional<upload_id> only;

  bool has(scope needed) const {
    return (scopes & (static_cast<unsigned>(needed) | static_cast<unsigned>(scope::admin))) != 0;
  }

  bool is_tied_to_owner() const { return !owner.empty() && !has(scope::all_owners); }

  /// Whether the principal may know of this upload. If not, berth answers `not_found` (C13).
  bool sees(const upload& row) const;

  /// Whether the principal may resume the upload or ask for its offset. Unlike `sees`, it also
  /// holds for a published upload that the principal may have finished, so that its client can ask
  /// again after a lost answer.
  bool may_resume(const upload& row) const;

  /// The owner of what this principal creates in a tenant: `named`, or else the principal's own.
  /// Throws `forbidden` if it may not speak for `named`.
  std::string owner_for(const std::string& in_tenant, const std::string& named) const;
};

}  // namespace berth
