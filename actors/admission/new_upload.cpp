#include "actors/admission/new_upload.hpp"

#include "actors/session/appender.hpp"
#include "base/encoding.hpp"
#include "messages/authorization.hpp"
#include "messages/path.hpp"

namespace berth {
namespace {

constexpr std::size_t id_random_bytes = 16;
constexpr std::size_t min_anonymous_key_bytes = 16;

/// Returns the idempotency key to store, or empty. It includes the grant's id, so two grants never
/// share one. A concatenation without a key gets one from its parts, so that a repeated request
/// gives the same upload.
std::string idempotency_key_of(const create_upload& request, const upload& proposal) {
  std::string key = request.idempotency_key;
  // Anonymous callers share one tenant, and a guessed key would give away an upload's URL.
  if (!key.empty() && proposal.tenant == anonymous_tenant && key.size() < min_anonymous_key_bytes)
    fail(errc::invalid_request,
         "An anonymous Idempotency-Key needs 16 characters or more. Use a random UUID.");
  if (key.empty() && proposal.kind == upload_kind::concatenation) {
    key = '\n' + proposal.metadata.encoded() + '\n' + proposal.client_digest;
    for (const upload_id& part : proposal.parts) key += '\n' + part.text();
  }
  return key.empty() ? key : to_hex(sha256(proposal.allowed.grant_id + '\n' + key));
}

void apply_grant(upload& proposal, const grant& granted, timestamp now) {
  // An expired grant may still create a concatenation, which only joins parts that exist already.
  if (granted.expires_at <= now && proposal.kind != upload_kind::concatenation)
    fail(errc::unauthenticated, "The grant has expired, and begins no new uploads.");
  proposal.allowed = granted.allowed;
  for (const auto& [key, value] : granted.metadata.pairs()) proposal.metadata.set(key, value);
}

std::string path_of(const upload& proposal, const grant* granted) {
  if (granted == nullptr) return stated_path(proposal.metadata);
  // A client's `relativePath` must not get round a file name that its grant has fixed.
  const bool is_fixed = file_name_in(granted->metadata) && !granted->metadata.get("relativePath");
  std::string path = stated_path(is_fixed ? granted->metadata : proposal.metadata);
  if (granted->path_prefix.empty()) return path;
  return granted->path_prefix + '/' + (path.empty() ? proposal.id.text() : path);
}

void check_shape(const create_upload& request, const policy& limits) {
  const bool joins = request.kind == upload_kind::concatenation;
  if (joins == request.parts.empty())
    fail(errc::invalid_request, "A concatenation, and nothing else, lists parts.");
  if (joins && (request.length || request.write))
    fail(errc::invalid_request, "A concatenation has no length or bytes of its own.");
  if (request.parts.size() > limits.max_parts)
    fail(errc::invalid_request,
         "A concatenation may have at most " + std::to_string(limits.max_parts) + " parts.");
  if (!request.client_digest.empty() && request.client_digest.size() != SHA256_DIGEST_LENGTH)
    fail(errc::invalid_request, "A SHA-256 digest has 32 bytes.");
}

}  // namespace

upload propose_upload(const create_upload& request, const principal& who, const environment& env) {
  if (request.id || !request.tenant.empty()) expect_may(who, action::choose_id);
  upload proposal{
      .id = request.id ? *request.id : upload_id::make(env.now(), env.random(id_random_bytes)),
      .tenant = request.tenant.empty() ? who.tenant : request.tenant,
      .kind = request.kind,
      .metadata = request.metadata,
      .parts = request.parts,
      .concat_header = request.concat_header,
      .client_digest = request.client_digest};
  proposal.owner = who.owner_for(proposal.tenant, request.owner);
  if (who.granted) apply_grant(proposal, *who.granted, env.now());
  check_shape(request, env.limits);
  expect_metadata_fits(proposal, env.limits);
  expect_fits(proposal, env.limits, 0, request.length.value_or(0));
  proposal.length = request.length;
  proposal.reserved = request.write ? request.write->size.value_or(0) : 0;
  expect_fits(proposal, env.limits, 0, proposal.reserved);
  proposal.idempotency_key = idempotency_key_of(request, proposal);
  if (!proposal.idempotency_key.empty())
    proposal.stated_metadata_digest = sha256(proposal.metadata.encoded());
  return proposal;
}

void complete_proposal(upload& proposal, const principal& who) {
  if (who.is_tied_to_owner() && !who.granted && proposal.owner != who.owner)
    fail(errc::forbidden, "The application has given the upload to another owner.");
  if (proposal.kind != upload_kind::part) proposal.path = path_of(proposal, who.granted.get());
}

void add_parts(upload& proposal, std::span<const snapshot> parts, const principal& who,
               const policy& limits) {
  std::uint64_t length = 0;
  bool known = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const snapshot& part = parts[i];
    const std::string name = "The part " + proposal.parts[i].text();
    if (!part || !who.sees(*part) || part->tenant != proposal.tenant)
      fail(errc::not_found, name + " does not exist.");
    if (part->kind != upload_kind::part)
      fail(errc::invalid_request, name + " was not created as a partial upload.");
    if (has_ended(*part) || part->state == upload_state::conflict)
      fail(errc::gone, name + " is gone.");
    expect_fits(proposal, limits, length, part->length.value_or(0));
    length += part->length.value_or(0);
    known = known && part->length;
  }
  if (known) proposal.length = length;
}

void expect_metadata_fits(const upload& proposal, const policy& limits) {
  if (proposal.metadata.encoded().size() > limits.max_metadata_bytes)
    fail(errc::invalid_request, "The metadata may have at most " +
                                    std::to_string(limits.max_metadata_bytes) + " bytes, encoded.");
}

void expect_repeat(const upload& proposal, const upload& first, const principal& who) {
  const bool same_metadata = proposal.stated_metadata_digest == first.stated_metadata_digest;
  const std::string& known_digest = first.digest.empty() ? first.client_digest : first.digest;
  const bool same_digest = proposal.client_digest.empty() || known_digest.empty() ||
                           proposal.client_digest == known_digest;
  if (!who.sees(first) || !same_digest || proposal.kind != first.kind ||
      proposal.parts != first.parts || !same_metadata ||
      (proposal.length && first.length && proposal.length != first.length))
    fail(errc::duplicate, "The Idempotency-Key was used for a different upload.");
}

}  // namespace berth
