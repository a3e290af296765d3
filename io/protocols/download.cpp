// GET and HEAD of READY content (RFC 9110, 13 and 14).

#include <algorithm>

#include "base/encoding.hpp"
#include "io/access/signer.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/fields/digests.hpp"
#include "io/http/fields/disposition.hpp"
#include "io/http/fields/range.hpp"
#include "io/protocols/admission.hpp"
#include "persistence/content/content_store.hpp"

namespace berth::protocols {
namespace {

/// Asks admission to open the download. A link or grant in `?token=` replaces the credential.
task<result<download>> ask_download(stream& current) {
  open_download message{current.who(), current.upload};
  for (auto& [name, value] : current.parameters()) {
    if (name != "token") continue;
    if (!value.empty() && !signer::is_signed(value))
      fail(errc::unauthenticated,
           "?token= takes only a download link or a grant, because URLs end up in logs. Send an "
           "API key or a JWT in the Authorization header.");
    message.from.credential = std::move(value);
  }
  return ask_admission(current, std::move(message));
}

struct validators {
  std::string tag;
  std::chrono::sys_seconds modified;
};

std::string metadata_value(const upload& row, std::string_view key, std::string_view uppy_key) {
  std::optional<std::string> value = row.metadata.get(key);
  return value ? std::move(*value) : row.metadata.get(uppy_key).value_or("");
}

/// The uploader's media type, unless a page could load that as a script, a style or a document.
std::string download_type(const upload& row) {
  std::string type = parse_media_type(metadata_value(row, "filetype", "type")).value_or("");
  const bool is_active = type.contains("script") || type.ends_with("html") ||
                         type.ends_with("xml") || type.ends_with("/css") ||
                         type.ends_with("/wasm") || type.starts_with("multipart/");
  if (type.empty() || is_active) return "application/octet-stream";
  return type;
}

bool asks_inline(const stream& current) {
  return std::ranges::any_of(current.parameters(), [](const auto& parameter) {
    return parameter.first == "inline" && parameter.second != "0" && parameter.second != "false";
  });
}

std::optional<std::chrono::sys_seconds> date_header(const stream& current, std::string_view name) {
  const std::optional<std::string_view> field = current.header(name);
  return field ? parse_date(*field) : std::nullopt;
}

bool meets_preconditions(const stream& current, const validators& content) {
  if (const auto tags = current.header("If-Match"))
    return lists_entity_tag(*tags, content.tag, false);
  return content.modified <= date_header(current, "If-Unmodified-Since").value_or(content.modified);
}

bool is_cached(const stream& current, const validators& content) {
  if (const auto tags = current.header("If-None-Match"))
    return lists_entity_tag(*tags, content.tag, true);
  return date_header(current, "If-Modified-Since") >= content.modified;
}

byte_range wanted_range(const stream& current, const validators& content, std::uint64_t length) {
  const std::optional<std::string_view> field = current.header("Range");
  const std::optional<std::string_view> condition = current.header("If-Range");
  if (!field || current.head().method == "HEAD" ||
      (condition && condition != content.tag && parse_date(*condition) != content.modified))
    return {.size = length};
  return select_range(*field, length);
}

/// Applies the conditions and the range of the request. Returns nothing if no content is to be
/// sent.
std::optional<byte_range> select_content(stream& current, const upload& row) {
  response& answer = current.answer;
  const validators content{"\"" + to_hex(row.digest) + "\"",
                           std::chrono::floor<std::chrono::seconds>(row.updated_at)};
  if (!meets_preconditions(current, content))
    refuse(fault::precondition_failed, "The content is not the one that the request expects.");
  answer.headers.reserve(8);
  current.add_header("ETag", content.tag);
  current.add_header("Cache-Control", "private, no-cache");
  if (is_cached(current, content)) {
    answer.status = 304;
    return std::nullopt;
  }
  const byte_range range = wanted_range(current, content, row.offset);
  if (range.kind != byte_range::extent::unsatisfiable) return range;
  const std::string length = std::to_string(row.offset);
  answer = problem(fault::range_not_satisfiable, "The content has " + length + " bytes.");
  current.add_header("Content-Range", "bytes */" + length);
  return std::nullopt;
}

/// Sets the answer's header, and gives the bytes to send after it, if any.
std::optional<byte_range> describe_download(stream& current, const download& found) {
  const upload& row = *found.row;
  response& answer = current.answer;
  const std::optional<byte_range> range = select_content(current, row);
  if (!range) return std::nullopt;
  const std::string type = download_type(row);
  std::string disposition = disposition_field(is_passive(type) && asks_inline(current),
                                              metadata_value(row, "filename", "name"));
  if (auto url = found.content->redirect(type, disposition);
      url && current.head().method == "GET") {
    answer = {.status = 307,
              .headers = {{"Location", std::move(*url)}, {"Cache-Control", "no-store"}}};
    current.add_header("Repr-Digest", digest_field(row.digest));
    return std::nullopt;
  }
  answer.content_type = type;
  current.add_header("Content-Disposition", std::move(disposition));
  current.add_header("Content-Security-Policy", "sandbox");
  current.add_header("Repr-Digest", digest_field(row.digest));
  current.add_header("Last-Modified", date_field(row.updated_at));
  current.add_header("Accept-Ranges", "bytes");
  if (range->kind == byte_range::extent::part) {
    answer.status = 206;
    current.add_header("Content-Range", "bytes " + std::to_string(range->first) + "-" +
                                            std::to_string(range->first + range->size - 1) + "/" +
                                            std::to_string(row.offset));
  }
  return range;
}

}  // namespace

task<> serve_download(stream& current) {
  const download found = (co_await ask_download(current)).value();
  current.tenant = found.row->tenant;
  if (const std::optional<byte_range> range = describe_download(current, found))
    co_await current.send_content(found.content, found.row->offset, *range);
}

}  // namespace berth::protocols
