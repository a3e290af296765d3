#include "io/cli/import/importer.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "io/cli/transfer/tus_upload.hpp"
#include "messages/upload.hpp"

namespace berth::cli {
namespace {

/// An upload up to this size is sent in the request that creates it.
constexpr std::uint64_t small_import_bytes = std::uint64_t{1} << 20;

/// Asks the server for its upload with this id. Only the members that the import needs are set.
std::optional<upload> imported_so_far(http_client& client, const upload_id& id) {
  const http_response response =
      client.send({.url = "/api/v1/uploads/" + percent_encode(id.text())});
  if (response.status == 404) return std::nullopt;
  if (!response.ok()) throw failure(response.problem());
  try {
    const auto shown = nlohmann::json::parse(response.body);
    upload known{
        .tenant = shown.at("tenant"),
        .state =
            parse_state(shown.at("state").get<std::string>()).value_or(upload_state::uploading),
        .offset = shown.at("offset")};
    if (!shown.at("length").is_null()) known.length = shown.at("length").get<std::uint64_t>();
    if (!shown.at("reason").is_null()) known.outcome = {.reason = shown.at("reason")};
    return known;
  } catch (const nlohmann::json::exception& thrown) {
    fail(errc::unavailable, "The server's answer is not berth's.", thrown.what());
  }
}

/// Whether nothing is left to send. It uses no HEAD, which would interrupt a client that has
/// resumed.
bool is_imported(const upload& known, const tusd_upload& source, const std::string& tenant) {
  if (known.tenant != tenant || (known.length && source.length && known.length != source.length))
    fail(errc::duplicate, "the id is taken by an upload of another tenant or length");
  if (known.outcome)
    fail(errc::rejected,
         "it is " + std::string(name_of(known.state)) + ": " + known.outcome->reason);
  const bool is_whole = source.offset == source.length;
  const bool lacks_bytes = source.offset > known.offset;
  if ((known.state == upload_state::expired && !source.is_part && (is_whole || lacks_bytes)) ||
      (known.state == upload_state::cancelled && lacks_bytes))
    fail(errc::gone, "an earlier import of it is " + std::string(name_of(known.state)) +
                         ", and tusd has more of it. Its id cannot be used again, so upload its "
                         "data file with berth upload");
  if (is_complete(known) || has_ended(known)) return true;
  if (is_whole) return false;
  const bool lacks_length = source.length && !known.length;
  return lacks_length ? known.offset > source.offset : known.offset >= source.offset;
}

tus_upload::header_lines creation_lines(const tusd_upload& source, const std::string& tenant) {
  tus_upload::header_lines lines{
      "Berth-Upload-Id: " + source.id.text(), "Berth-Tenant: " + tenant,
      source.length ? length_line(*source.length) : "Upload-Defer-Length: 1"};
  if (!source.metadata.encoded().empty())
    lines.push_back("Upload-Metadata: " + source.metadata.encoded());
  if (source.is_part) lines.emplace_back("Upload-Concat: partial");
  return lines;
}

}  // namespace

import_outcome import_upload(const tusd_upload& source, const std::string& tenant,
                             http_client& client, progress_bar& progress) {
  const std::optional<upload> known = imported_so_far(client, source.id);
  if (known && is_imported(*known, source, tenant)) return import_outcome::present;

  progress.expect_file(source.offset);
  local_file file(source.data, O_RDONLY);
  if (file.real_path() != source.data) fail_as_changed(file);
  const bool is_whole = source.offset == source.length;
  tus_upload sent(client, {.retry_for = std::chrono::minutes{2}}, progress, source.id.text());
  tus_upload::header_lines lines = creation_lines(source, tenant);
  const std::string key = "imported-from-tusd-" + source.id.text();
  if (!known && is_whole && source.offset <= small_import_bytes) {
    const std::string content = file.read(source.offset);
    lines.push_back(digest_line(sha256(content)));
    sent.open(lines, key, content);
    if (sent.offset() == source.offset) return import_outcome::finished;
  } else if (known) {
    sent.resume(source.id);
  } else {
    sent.open(lines, key);
  }
  if (is_whole) {
    // The last byte goes with the digest of the file, which also covers what an earlier run sent.
    const std::string digest = sent.send_and_hash(file, source.offset, 1);
    sent.send(source.offset, file_reader(file), {length_line(source.offset), digest_line(digest)});
    return import_outcome::finished;
  }
  // The client states a deferred length once, and may have told it to tusd since the last run.
  tus_upload::header_lines closing;
  if (source.length && known && !known->length) closing.push_back(length_line(*source.length));
  sent.send(source.offset, file_reader(file), closing);
  return import_outcome::unfinished;
}

}  // namespace berth::cli
