#include "io/remote/gateway/translation.hpp"

#include "base/encoding.hpp"

namespace berth::remote {
namespace {

fault fault_of(errc code) {
  using enum errc;
  switch (code) {
    case invalid_request:
    case duplicate:
    case offset_mismatch:
    case length_mismatch:
    case already_complete:
    case not_appendable:
    case checksum_mismatch:
      return fault::invalid_request;
    case unauthenticated:
    case forbidden:
    case refused:
      return fault::denied;
    case not_found:
      return fault::not_found;
    case gone:
      return fault::gone;
    case not_ready:
      return fault::not_ready;
    case too_large:
    case quota_exceeded:
    case no_space:
      return fault::over_limit;
    case lease_held:
      return fault::lease_held;
    case stale_token:
      return fault::stale_token;
    case content_conflict:
      return fault::conflict;
    case digest_mismatch:
    case rejected:
      return fault::rejected;
    case verifying:
      return fault::verifying;
    case ambiguous_completion:
      return fault::ambiguous_completion;
    case rate_limited:
    case overloaded:
    case draining:
    case unavailable:
    case outcome_unknown:
      return fault::unavailable;
    default:
      return fault::internal;
  }
}

}  // namespace

caf::error to_wire(const error& cause) {
  return make_error(fault_of(cause.code), std::string(name_of(cause.code)), cause.message);
}

status to_wire(const upload& row) {
  auto pairs = row.metadata.pairs();
  status told{.id = row.id.text(),
              .state = std::string(name_of(row.state)),
              .offset = row.offset,
              .metadata = {pairs.begin(), pairs.end()},
              .sha256 = to_hex(row.digest),
              .reason = row.outcome ? row.outcome->reason : ""};
  if (row.length) told.length = *row.length;
  return told;
}

std::string digest_from_wire(const std::string& hex) {
  auto raw = from_hex(hex);
  if (!raw || (!raw->empty() && raw->size() != SHA256_DIGEST_LENGTH))
    fail(errc::invalid_request, "A SHA-256 is 64 hex digits.");
  return *raw;
}

create_upload from_wire(const create& request) {
  constexpr std::size_t max_pairs = 1024;
  constexpr std::size_t max_idempotency_key_bytes = 255;
  if (request.metadata.size() > max_pairs) fail(errc::too_large, "The metadata is too large.");
  if (printable(request.idempotency_key, max_idempotency_key_bytes) != request.idempotency_key)
    fail(errc::invalid_request, "An idempotency key is text of at most 255 bytes.");
  create_upload asked{.from = {request.key},
                      .client_digest = digest_from_wire(request.sha256),
                      .idempotency_key = request.idempotency_key};
  if (request.length) asked.length = *request.length;
  for (const auto& [name, value] : request.metadata) asked.metadata.set(name, value);
  if (request.with_lease) asked.write.emplace();
  return asked;
}

create_upload from_wire(const create_for& request) {
  if (printable(request.owner) != request.owner)
    fail(errc::invalid_request, "An owner's name is short, printable text.");
  create_upload asked = from_wire(static_cast<const create&>(request));
  asked.owner = request.owner;
  return asked;
}

}  // namespace berth::remote
