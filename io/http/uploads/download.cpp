// GET and HEAD of READY content (RFC 9110, 13 and 14).

#include <algorithm>

#include "actors/node.hpp"
#include "base/encoding.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/fields/digests.hpp"
#include "io/http/fields/disposition.hpp"
#include "io/http/fields/range.hpp"
#include "io/http/problem.hpp"
#include "io/http/uploads/admission.hpp"
#include "io/http/uploads/handlers.hpp"
#include "persistence/content/content_store.hpp"

namespace berth::http {
namespace {

/// Other connections get their turn after so much.
constexpr std::size_t send_file_bytes = std::size_t{2} << 20;
/// A client that takes nothing for so long loses its buffer, and the bytes are read again.
constexpr duration buffer_patience = std::chrono::seconds{5};

struct validators {
  std::string tag;
  std::chrono::sys_seconds modified;
};

std::string metadata_value(const upload& row, std::string_view key, std::string_view uppy_key) {
  std::optional<std::string> value = row.metadata.get(key);
  return value ? std::move(*value) : row.metadata.get(uppy_key).value_or("");
}

/// The client's word for it, unless a page could load it as a script, a style or a document.
std::string download_type(const upload& row) {
  std::string type = parse_media_type(metadata_value(row, "filetype", "type")).value_or("");
  const bool is_active = type.find("script") != std::string::npos || type.ends_with("html") ||
                         type.ends_with("xml") || type.ends_with("/css") ||
                         type.ends_with("/wasm") || type.starts_with("multipart/");
  if (type.empty() || is_active) return "application/octet-stream";
  return type;
}

bool asks_inline(const exchange& current) {
  return std::ranges::any_of(current.parameters(), [](const auto& parameter) {
    return parameter.first == "inline" && parameter.second != "0" && parameter.second != "false";
  });
}

std::optional<std::chrono::sys_seconds> date_header(const exchange& current,
                                                    std::string_view name) {
  const std::optional<std::string_view> field = current.header(name);
  return field ? parse_date(*field) : std::nullopt;
}

bool meets_preconditions(const exchange& current, const validators& content) {
  if (const auto tags = current.header("If-Match"))
    return lists_entity_tag(*tags, content.tag, false);
  return content.modified <= date_header(current, "If-Unmodified-Since").value_or(content.modified);
}

bool is_cached(const exchange& current, const validators& content) {
  if (const auto tags = current.header("If-None-Match"))
    return lists_entity_tag(*tags, content.tag, true);
  return date_header(current, "If-Modified-Since") >= content.modified;
}

byte_range wanted_range(const exchange& current, const validators& content, std::uint64_t length) {
  const std::optional<std::string_view> field = current.header("Range");
  const std::optional<std::string_view> condition = current.header("If-Range");
  if (!field || current.head().method == "HEAD" ||
      (condition && condition != content.tag && parse_date(*condition) != content.modified))
    return {.size = length};
  return select_range(*field, length);
}

/// False if the answer has no content.
bool select_content(exchange& current, const upload& row, byte_range& range) {
  response& answer = current.answer;
  const validators content{"\"" + to_hex(row.digest) + "\"",
                           std::chrono::floor<std::chrono::seconds>(row.updated_at)};
  if (!meets_preconditions(current, content))
    refuse(fault::precondition_failed, "The content is not the one that the request expects.");
  answer.headers.reserve(8);
  answer.headers.emplace_back("ETag", content.tag);
  answer.headers.emplace_back("Cache-Control", "private, no-cache");
  if (is_cached(current, content)) {
    answer.status = 304;
    return false;
  }
  range = wanted_range(current, content, row.offset);
  if (range.kind == byte_range::extent::unsatisfiable) {
    const std::string length = std::to_string(row.offset);
    answer = problem(fault::range_not_satisfiable, "The content has " + length + " bytes.");
    answer.headers.emplace_back("Content-Range", "bytes */" + length);
    return false;
  }
  return true;
}

/// Sets the answer's header, and gives the bytes to send after it, if any.
std::optional<byte_range> describe_download(exchange& current, const download& found) {
  const upload& row = *found.row;
  response& answer = current.answer;
  byte_range range;
  if (!select_content(current, row, range)) return std::nullopt;
  const std::string type = download_type(row);
  std::string disposition = disposition_field(is_passive(type) && asks_inline(current),
                                              metadata_value(row, "filename", "name"));
  if (auto url = found.content->redirect(type, disposition);
      url && current.head().method == "GET") {
    answer = {.status = 307,
              .headers = {{"Location", std::move(*url)}, {"Cache-Control", "no-store"}}};
    answer.headers.emplace_back("Repr-Digest", digest_field(row.digest));
    return std::nullopt;
  }
  answer.content_type = type;
  answer.headers.emplace_back("Content-Disposition", std::move(disposition));
  answer.headers.emplace_back("Content-Security-Policy", "sandbox");
  answer.headers.emplace_back("Repr-Digest", digest_field(row.digest));
  answer.headers.emplace_back("Last-Modified", date_field(row.updated_at));
  answer.headers.emplace_back("Accept-Ranges", "bytes");
  if (range.kind == byte_range::extent::part) {
    answer.status = 206;
    answer.headers.emplace_back("Content-Range", "bytes " + std::to_string(range.first) + "-" +
                                                     std::to_string(range.first + range.size - 1) +
                                                     "/" + std::to_string(row.offset));
  }
  return range;
}

void advance(exchange& current, byte_range& rest, std::size_t size) {
  rest.first += size;
  rest.size -= size;
  current.count_sent(size);
}

awaitable<void> send_from_file(exchange& current, int file, byte_range rest) {
  connection& link = current.link();
  for (deadline since = deadline_in({}); rest.size > 0;) {
    const moved sent = link.wire().send_file(file, rest.first,
                                             std::min<std::uint64_t>(rest.size, send_file_bytes));
    advance(current, rest, sent.size);
    if (rest.size == 0) break;
    if (sent.size > 0) since = deadline_in({});
    if (sent.blocked == obstacle::closed || link.home().draining || link.write_expired(since))
      co_return current.abandon();
    co_await link.wait_out(sent.size > 0 ? obstacle::unwritable : sent.blocked,
                           since + link.home().settings.body_timeout);
  }
}

/// Reads the start of `rest` on a worker.
awaitable<bytes> read_piece(connection& link, std::shared_ptr<content_reader> reader,
                            byte_range rest) {
  const buffer_pool::block block = co_await wait_for_buffer(link);
  const std::size_t size = std::min<std::uint64_t>(rest.size, buffer_pool::block_bytes);
  const auto read = [reader, block, size, offset = rest.first] {
    if (reader->read(offset, {block.get(), size}) != size)
      fail(errc::unavailable, "The content cannot be read.", "it is shorter than its record");
  };
  (co_await outcome_of<result<>>(link, [&](auto then) {
    link.home().actors.run_download(read, std::move(then));
  })).value();
  co_return bytes{.owner = block, .view = {block.get(), size}};
}

awaitable<void> send_from_reader(exchange& current, std::shared_ptr<content_reader> reader,
                                 byte_range rest) {
  connection& link = current.link();
  // A store that fails at once still gets a proper answer.
  bytes piece = co_await read_piece(link, reader, rest);
  co_await current.send_answer(rest.size);
  for (deadline since = deadline_in({}); rest.size > 0 && !current.is_abandoned();) {
    if (piece.view.empty()) {
      piece = {};
      piece = co_await read_piece(link, reader, rest);
    }
    const moved sent = link.wire().write(piece.view, false);
    piece.view.remove_prefix(sent.size);
    advance(current, rest, sent.size);
    if (sent.size > 0) {
      since = deadline_in({});
      continue;
    }
    if (sent.blocked == obstacle::closed || link.home().draining || link.write_expired(since))
      co_return current.abandon();
    const bool is_stalled = has_passed(since + buffer_patience);
    if (is_stalled) piece = {};
    co_await link.wait_out(
        sent.blocked, since + (is_stalled ? link.home().settings.body_timeout : buffer_patience));
  }
}

}  // namespace

awaitable<void> serve_download(exchange& current) {
  const download found = (co_await ask_download(current)).value();
  const std::optional<byte_range> range = describe_download(current, found);
  if (!range) co_return;
  const std::optional<int> file = found.content->descriptor();
  const bool has_content = current.head().method != "HEAD" && range->size > 0;
  if (has_content && !file) co_return co_await send_from_reader(current, found.content, *range);
  co_await current.send_answer(range->size);
  if (has_content && !current.is_abandoned()) co_await send_from_file(current, *file, *range);
}

}  // namespace berth::http
