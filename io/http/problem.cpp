#include "io/http/problem.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "base/encoding.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

struct problem_kind {
  unsigned status;
  std::string_view title;
};

problem_kind kind_of(errc code) {
  switch (code) {  // clang-format off
    case errc::invalid_request:      return {400, "The request is not valid"};
    case errc::unauthenticated:      return {401, "A valid credential is needed"};
    case errc::forbidden:            return {403, "The credential does not allow this"};
    case errc::refused:              return {400, "The application refused the request"};
    case errc::not_found:            return {404, "Not found"};
    case errc::gone:                 return {410, "The upload has ended"};
    case errc::not_ready:            return {409, "The upload is not ready"};
    case errc::duplicate:            return {409, "The name is taken"};
    case errc::offset_mismatch:      return {409, "The upload is at another offset"};
    case errc::length_mismatch:      return {400, "The lengths disagree"};
    case errc::too_large:            return {413, "Too large"};
    case errc::already_complete:     return {400, "The upload is complete"};
    case errc::not_appendable:       return {403, "A concatenation takes no bytes"};
    case errc::quota_exceeded:       return {413, "The quota is used up"};
    case errc::rate_limited:         return {429, "Too many new uploads"};
    case errc::no_space:             return {507, "The storage is full"};
    case errc::stale_token:          return {409, "A newer request has taken over"};
    case errc::lease_held:           return {423, "The upload is in use"};
    case errc::content_conflict:     return {409, "Stored content differs from its record"};
    case errc::checksum_mismatch:    return {460, "The request's checksum is wrong"};
    case errc::digest_mismatch:      return {460, "The upload's digest is wrong"};
    case errc::rejected:             return {422, "The upload was rejected"};
    case errc::verifying:            return {423, "The upload is being verified"};
    case errc::ambiguous_completion: return {423, "The upload's completion is being settled"};
    case errc::overloaded:           return {503, "The server is overloaded"};
    case errc::draining:             return {503, "The server is shutting down"};
    case errc::unavailable:          return {503, "A store or a check is unavailable"};
    case errc::outcome_unknown:      return {503, "The outcome is not known"};
    case errc::wrong_store:          return {503, "Database and storage do not match"};
    case errc::internal:             break;
  }  // clang-format on
  return {500, "Internal error"};
}

struct named_kind {
  std::string_view name;
  problem_kind kind;
};

constexpr auto fault_kinds = std::to_array<named_kind>({
    {"method-not-allowed", {405, "The method is not allowed here"}},
    {"request-timeout", {408, "The request came too slowly"}},
    {"precondition-failed", {412, "A precondition does not hold"}},
    {"unsupported-version", {412, "The protocol version is not supported"}},
    {"unsupported-media-type", {415, "The content type is wrong"}},
    {"range-not-satisfiable", {416, "The range is outside the content"}},
    {"header-too-large", {431, "The header is too large"}},
    {"origin-not-allowed", {403, "The origin is not allowed"}},
    {"not-implemented", {501, "Not implemented"}},
});
static_assert(fault_kinds.size() == static_cast<std::size_t>(fault::not_implemented) + 1);

struct refusal : std::runtime_error {
  refusal(fault its_kind, const std::string& message) : runtime_error(message), kind(its_kind) {}
  fault kind;
};

/// Returns the text as a JSON string. Printable text needs only the escapes of `std::quoted`.
std::string json_string(std::string_view text) {
  return (std::ostringstream() << std::quoted(printable(text, 2048))).str();
}

response problem_document(const std::string& type, problem_kind kind, const error& cause,
                          std::string_view members = {}) {
  response answer{.status = kind.status, .content_type = "application/problem+json"};
  answer.body = "{\"type\":" + json_string(type) + ",\"title\":" + json_string(kind.title) +
                ",\"status\":" + std::to_string(kind.status) +
                ",\"detail\":" + json_string(cause.message) + std::string(members) + "}\n";
  answer.cause = cause;
  return answer;
}

bool is_reserved_header(std::string_view name) {
  constexpr auto reserved = std::to_array<std::string_view>(
      {"connection", "content-length", "content-encoding", "date", "keep-alive", "location", "te",
       "trailer", "transfer-encoding", "upgrade", "x-content-type-options", "x-request-id",
       "access-control-allow-origin", "repr-digest"});
  const std::string lowered = lower_case(name);
  return lowered.starts_with("upload-") || lowered.starts_with("tus-") ||
         std::ranges::contains(reserved, lowered);
}

}  // namespace

unsigned status_of(errc code) {
  return kind_of(code).status;
}

response problem(const error& cause) {
  return problem(cause, status_of(cause.code));
}

response problem(const error& cause, unsigned status) {
  response answer = problem_document(
      std::string(problem_prefix).append(name_of(cause.code)), {status, kind_of(cause.code).title},
      cause, cause.offset ? ",\"offset\":" + std::to_string(*cause.offset) : "");
  if (answer.status == 401) answer.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (answer.status == 423 || answer.status == 429 || answer.status == 503)
    answer.headers.emplace_back("Retry-After", "1");
  if (cause.reply) apply_hook_reply(*cause.reply, answer);
  return answer;
}

response problem(fault what, std::string_view message) {
  const auto& [name, kind] = fault_kinds.at(static_cast<std::size_t>(what));
  return problem_document(std::string(problem_prefix).append(name), kind,
                          {.code = errc::invalid_request, .message = std::string(message)});
}

void refuse(fault what, const std::string& message) {
  throw refusal(what, message);
}

response current_problem() {
  try {
    throw;
  } catch (const failure& thrown) {
    return problem(thrown.cause());
  } catch (const refusal& thrown) {
    return problem(thrown.kind, thrown.what());
  } catch (const std::exception& thrown) {
    return problem(
        {.code = errc::internal, .message = "The request failed.", .detail = thrown.what()});
  }
}

response typed_problem(const std::string& type, const error& cause, std::string_view members) {
  return problem_document(type, kind_of(cause.code), cause, members);
}

void apply_hook_reply(const hook_reply& reply, response& answer) {
  const unsigned lowest = answer.status >= 400 ? 400 : 200;
  if (reply.status >= lowest && reply.status <= 599) answer.status = reply.status;
  if (!reply.body.empty()) {
    answer.body = reply.body;
    answer.content_type = "text/plain; charset=utf-8";
  }
  for (const auto& [name, value] : reply.headers) {
    if (!equals_ignoring_case(name, "Content-Type")) {
      if (!is_reserved_header(name)) answer.headers.emplace_back(name, value);
    } else if (!reply.body.empty()) {
      answer.content_type = value;
    }
  }
}

}  // namespace berth::http
