#include "io/protocols/upload_headers.hpp"

#include <algorithm>

#include "io/http/fields/digests.hpp"
#include "io/http/fields/disposition.hpp"

namespace berth::protocols {
namespace {

std::string parse_digest(const field_set& fields) {
  const std::optional<std::string_view> field = fields.find("Repr-Digest");
  return field ? parse_repr_digest(*field).value() : std::string();
}

std::vector<checksum> parse_checksums(const field_set& fields) {
  std::vector<checksum> checksums;
  if (const auto field = fields.find("Content-Digest"))
    checksums = parse_content_digest(*field).value();
  if (const auto field = fields.find("Upload-Checksum"))
    checksums.push_back(parse_upload_checksum(*field).value());
  return checksums;
}

bool announces_trailer(const stream& current, std::string_view name) {
  return list_contains(current.header("Trailer").value_or(""), name);
}

bool announces_checksum(const stream& current) {
  return announces_trailer(current, "Upload-Checksum") ||
         announces_trailer(current, "Content-Digest");
}

/// Refuses a request whose announced digest trailer is missing, as when a proxy has dropped it.
void expect_announced_trailers(const stream& current) {
  for (const std::string_view name : {"Upload-Checksum", "Content-Digest", "Repr-Digest"})
    if (announces_trailer(current, name) && !current.trailers().find(name))
      fail(errc::invalid_request, "The announced trailer " + std::string(name) +
                                      " is missing. If a proxy drops it, send it as a header.");
}

/// Returns the `Idempotency-Key`, without the quotes that its specification asks for, if present.
std::string parse_idempotency_key(const stream& current) {
  std::string_view key = current.header("Idempotency-Key").value_or("");
  if (key.size() >= 2 && key.starts_with('"') && key.ends_with('"'))
    key = key.substr(1, key.size() - 2);
  return std::string(key);
}

std::optional<upload_id> parse_chosen_id(const stream& current) {
  const std::optional<std::string_view> field = current.header("Berth-Upload-Id");
  std::optional<upload_id> id = upload_id::parse(field.value_or(""));
  if (field && !id)
    fail(errc::invalid_request,
         "Berth-Upload-Id must be 1 to 128 letters, digits or -_.~+, with no dot first.");
  return id;
}

}  // namespace

std::string name_in_path(const stream& current) {
  const std::string_view path = current.path();
  return percent_decode(path.substr(std::min(path.size(), current.settings().base_path.size())));
}

std::string media_type_of(const stream& current) {
  return parse_media_type(current.header("Content-Type").value_or("")).value_or("");
}

void expect_media_type(const stream& current, std::string_view type) {
  if (current.header("Content-Type") != type && media_type_of(current) != type)
    refuse(fault::unsupported_media_type, "Content-Type must be " + std::string(type) + ".");
}

create_upload parse_creation(const stream& current) {
  // Without a usable host the answer could not name the upload, so none is made.
  std::ignore = current.base_url();
  return {
      .from = current.who(),
      .metadata = upload_metadata::parse(current.header("Upload-Metadata").value_or("")).value(),
      .client_digest = parse_digest(current.head().fields),
      .idempotency_key = parse_idempotency_key(current),
      .id = parse_chosen_id(current),
      .tenant = std::string(current.header("Berth-Tenant").value_or("")),
      .owner = std::string(current.header("Berth-Owner").value_or(""))};
}

void add_name_and_type(const stream& current, upload_metadata& metadata) {
  const std::string name = parse_file_name(current.header("Content-Disposition").value_or(""))
                               .value_or(name_in_path(current));
  if (!name.empty() && !metadata.get("filename")) metadata.set("filename", name);
  const std::string type = media_type_of(current);
  if (!type.empty() && type != "application/partial-upload" &&
      type != "application/offset+octet-stream" && !metadata.get("filetype"))
    metadata.set("filetype", type);
}

acquire_writer parse_append(const stream& current, std::uint64_t offset) {
  return {.from = current.who(),
          .id = current.upload,
          .offset = offset,
          .client_digest = parse_digest(current.head().fields),
          .intent = parse_write_intent(current)};
}

write_intent parse_write_intent(const stream& current) {
  write_intent intent{.size = current.head().body_size,
                      .ends_with_digest = announces_trailer(current, "Repr-Digest")};
  if (intent.size && (announces_checksum(current) || intent.ends_with_digest))
    fail(errc::invalid_request, "A trailer needs Transfer-Encoding: chunked.");
  // A trailer names its algorithm only after the bytes, so the server computes them all.
  if (announces_checksum(current))
    intent.checksums = {checksum_algorithm::md5, checksum_algorithm::sha1,
                        checksum_algorithm::sha256, checksum_algorithm::sha512};
  for (const checksum& each : parse_checksums(current.head().fields))
    if (std::ranges::count(intent.checksums, each.algorithm) == 0)
      intent.checksums.push_back(each.algorithm);
  return intent;
}

std::optional<write_intent> parse_first_write(const stream& current) {
  write_intent intent = parse_write_intent(current);
  if (intent.size == 0 && intent.checksums.empty()) return std::nullopt;
  return intent;
}

release_writer parse_release(const stream& current, fencing_token token, ending how) {
  expect_announced_trailers(current);
  std::vector<checksum> checksums = parse_checksums(current.trailers());
  if (!checksums.empty() && !announces_checksum(current))
    fail(errc::invalid_request, "A checksum trailer must be announced in a Trailer header.");
  std::ranges::move(parse_checksums(current.head().fields), std::back_inserter(checksums));
  return {.token = token,
          .how = how,
          .checksums = std::move(checksums),
          .client_digest = parse_digest(current.trailers())};
}

std::string upload_url(const stream& current) {
  return current.base_url().append(current.settings().base_path).append(current.upload.text());
}

void add_digest(stream& current, const upload& row) {
  if (is_complete(row)) {
    current.add_header("Repr-Digest", digest_field(row.digest));
  } else if (const auto wanted = current.header("Want-Repr-Digest");
             wanted && wants_sha256(*wanted) && !is_finishing(row)) {
    current.add_header("Repr-Digest", digest_field(running_digest(row.digest_state).value()));
  }
}

void answer_with_url(stream& current) {
  const std::string url = upload_url(current);
  current.answer.status = 201;
  current.answer.content_type = "text/plain";
  current.answer.body = url + "\n";
  current.add_header("Location", url);
}

}  // namespace berth::protocols
