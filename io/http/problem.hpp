#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "io/http/route.hpp"

namespace berth::http {

/// A problem's `type` is this, followed by its name.
inline constexpr std::string_view problem_prefix = "urn:berth:problem:";

unsigned status_of(errc code);

/// The RFC 9457 answer for an error, with `Retry-After` or `WWW-Authenticate` where they apply, and
/// changed by the error's `reply`. Only the log gets the error's `detail`.
response problem(const error& cause);

/// The same with another status, where a protocol or its clients need one.
response problem(const error& cause, unsigned status);

/// Faults of a request that exist only in HTTP.
enum class fault : std::uint8_t {
  method_not_allowed,
  request_timeout,
  precondition_failed,
  unsupported_version,
  unsupported_media_type,
  range_not_satisfiable,
  header_too_large,
  origin_not_allowed,
  not_implemented,
};

response problem(fault what, std::string_view message);

/// Throws an exception that `current_problem` turns into the answer for this fault.
[[noreturn]] void refuse(fault what, const std::string& message);

/// The answer for the exception that is being handled.
response current_problem();

/// Like `problem`, with a `type` that a protocol defines. `members` is JSON such as `,"offset":1`.
response typed_problem(const std::string& type, const error& cause, std::string_view members = {});

/// Gives the answer the status, body and headers that a hook asks for, except headers that frame
/// the message or belong to the upload protocols. A refusal keeps a status of 400 or more.
void apply_hook_reply(const hook_reply& reply, response& answer);

}  // namespace berth::http
