#pragma once

// The one authorization policy. HTTP, the actor port, the management API and the commands all ask
// it what a principal may do. Each function throws `forbidden` to refuse, unless it says otherwise.

#include "messages/principal.hpp"

namespace berth {

/// `authorization.cpp` gives the scopes that each action needs.
enum class action : std::uint8_t {
  identify,         ///< Learn who the credential belongs to.
  write,            ///< Create an upload, ask for its offset or append to it.
  choose_id,        ///< Create an upload with a given id or in a given tenant.
  inspect,          ///< See the status of one upload.
  download,         ///< Read an upload's content.
  cancel,           ///< End an upload. `expect_may_end` must also pass, once the row is known.
  delete_finished,  ///< End an upload that has been published.
  list,             ///< List uploads and see usage.
  share,            ///< Ask for a grant or a link.
  grant_uploads,    ///< Pass the right to upload on to the holder of a grant.
  link_download,    ///< Pass the right to download on to the holder of a link.
  administer,       ///< Manage tenants, keys and recovery, and see what only operators may see.
};

bool may(const principal& who, action wanted);
void expect_may(const principal& who, action wanted);
/// Throws `unauthenticated` in place of `forbidden` if the caller sent no credential.
void expect_may(const principal& who, action wanted, const caller& from);

/// Refuses to end a published upload unless the principal has the scope `remove`.
void expect_may_end(const principal& who, const upload& row);

/// Throws `not_found`. Someone else's upload gets the same answer as a missing one (C13).
[[noreturn]] inline void fail_no_such_upload() {
  fail(errc::not_found, "There is no such upload.");
}
/// Throws `not_found` if `row` is null, or if the principal may not see the upload.
void expect_sees(const principal& who, const upload* row);
/// Parses an upload's id. Throws `not_found` if the text is not a well-formed id.
upload_id upload_named(std::string_view text);

/// The tenant that the principal acts for: `named`, or its own if that is empty.
std::string tenant_for(const principal& who, const std::string& named);

/// C13. The tenant and the owner that a list of uploads is limited to, given those that the caller
/// named. An empty result means all.
std::string listed_tenant(const principal& who, const std::string& named);
std::string listed_owner(const principal& who, const std::string& named);

}  // namespace berth
