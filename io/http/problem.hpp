#pragma once

#include <exception>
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

/// Carries a `fault` up one stack, as `failure` carries an error.
class refusal : public std::exception {
 public:
  refusal(fault kind, std::string message) : kind_(kind), message_(std::move(message)) {}
  fault kind() const { return kind_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  fault kind_;
  std::string message_;
};

[[noreturn]] void refuse(fault what, std::string message);

/// The answer for the exception that is being handled.
response current_problem();

/// The same as `problem`, but with the IETF draft's own types where it has one.
response draft_problem(const error& cause, std::uint64_t provided_offset);

/// Applies what a hook wants said, but for headers that frame the message or belong to the upload
/// protocols. A refusal keeps a status of 400 or more.
void apply_hook_reply(const hook_reply& reply, response& answer);

}  // namespace berth::http
