#include "io/cli/transfer/tus_upload.hpp"

#include <algorithm>
#include <charconv>

#include "base/result.hpp"
#include "io/http/fields/digests.hpp"

namespace berth::cli {
namespace {

constexpr auto tus_version_line = "Tus-Resumable: 1.0.0";
constexpr auto tus_body_type_line = "Content-Type: application/offset+octet-stream";
constexpr auto want_digest_line = "Want-Repr-Digest: sha-256=1";
/// The command waits for a verdict itself, so that `--retry-for` bounds the wait.
constexpr auto respond_async_line = "Prefer: respond-async";

std::optional<std::uint64_t> offset_in(const http_response& response) {
  const auto text = response.header("upload-offset").value_or("");
  std::uint64_t offset = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), offset);
  return parsed.ec == std::errc{} ? std::optional{offset} : std::nullopt;
}

}  // namespace

tus_upload::tus_upload(http_client& client, const upload_plan& plan, progress_bar& progress,
                       std::string subject)
    : client_(client),
      chunk_bytes_(plan.chunk_bytes),
      owner_(plan.owner),
      progress_(progress),
      retry_timer_(plan.retry_for, progress, std::move(subject)) {}

void tus_upload::open(const header_lines& headers, const std::string& key,
                      std::optional<std::string_view> whole) {
  for (int start = 0;; ++start) {
    auto keyed = headers;
    keyed.push_back("Idempotency-Key: " + key + "-" + std::to_string(start));
    int tries = 0;
    const auto opened = catch_failure([&] {
      with_retries([&] {
        ++tries;
        if (!offset_in(post(keyed, whole))) fetch_offset();
      });
    });
    if (opened) return;
    // Try a new key only if an earlier run's upload has ended. After a retry it may be this run's.
    if (!opened.is(errc::gone) || tries > 1 || start == most_fresh_starts)
      throw failure(opened.error());
  }
}

void tus_upload::resume(const upload_id& id) {
  location_ = url_ = client_.server().files_url + id.text();
  with_retries([&] { fetch_offset(); });
}

void tus_upload::join(const header_lines& headers) {
  with_retries([&] { post(headers, std::nullopt); });
  // The progress bar has counted these bytes with the parts.
  show_position(0, false);
}

void tus_upload::send(std::uint64_t end, const reader& read, const header_lines& closing) {
  bool closed = closing.empty();
  bool is_retry = false;
  with_retries([&] {
    if (std::exchange(is_retry, true)) fetch_offset();
    while (offset_ < end || !closed) {
      const auto stop = offset_ + std::min(end - std::min(end, offset_), chunk_bytes_);
      const bool last = stop >= end;
      patch(stop, read, last ? closing : header_lines{});
      closed = closed || last;
    }
  });
}

std::string tus_upload::send_and_hash(const local_file& file, std::uint64_t size,
                                      std::uint64_t held_back) {
  file_hasher hasher(file, size);
  hasher.allow(offset_);
  send(size - std::min(size, held_back), file_reader(file, 0, &hasher));
  return hasher.finish();
}

void tus_upload::discard() {
  if (url_.empty()) return;
  std::ignore = catch_failure(
      [&] { client_.send({.method = "DELETE", .url = url_, .headers = {tus_version_line}}); });
}

void tus_upload::with_retries(const std::function<void()>& step) {
  bool verifying = false;
  for (auto outcome = catch_failure(step); !outcome; outcome = catch_failure(step)) {
    // A repeated creation of a rejected upload gets `gone`, so report that as the rejection.
    if (verifying && outcome.is(errc::gone)) fail(errc::rejected, outcome.error().message);
    verifying = verifying || outcome.is(errc::verifying);
    retry_timer_.wait_or_throw(outcome.error(), client_.has_reached_server());
  }
}

http_response tus_upload::post(header_lines headers, std::optional<std::string_view> whole) {
  headers.insert(headers.end(), {tus_version_line, want_digest_line, respond_async_line});
  if (!owner_.empty()) headers.push_back("Berth-Owner: " + owner_);
  if (whole) headers.emplace_back(tus_body_type_line);
  const auto& endpoint = client_.server().files_url;
  auto response = client_.fetch({.method = "POST",
                                 .url = endpoint,
                                 .headers = std::move(headers),
                                 .body = std::string(whole.value_or(""))});
  const auto location = response.header("location");
  if (!location) fail(errc::internal, endpoint + " is no tus endpoint: it gave no Location");
  location_ = curl::resolved_url(endpoint, *location);
  url_ = endpoint + location_.substr(location_.rfind('/') + 1);
  if (whole && offset_in(response) == whole->size()) show_position(whole->size(), true);
  learn_from(response);
  return response;
}

void tus_upload::patch(std::uint64_t end, const reader& read, const header_lines& closing) {
  const auto start = offset_;
  auto position = start;
  http_request request{.method = "PATCH", .url = url_, .headers = closing};
  request.headers.insert(request.headers.end(),
                         {tus_version_line, tus_body_type_line, want_digest_line,
                          respond_async_line, "Upload-Offset: " + std::to_string(start)});
  request.source_length = end - start;
  request.source = [&](std::span<char> buffer) {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), end - position));
    read(position, buffer);
    position += buffer.size();
    show_position(position, true);
    return buffer.size();
  };
  learn_from(client_.fetch(request));
  if (offset_ != end) fail(errc::offset_mismatch, "the server kept less than it was sent");
}

void tus_upload::fetch_offset() {
  const auto response =
      client_.send({.method = "HEAD",
                    .url = url_,
                    .headers = {tus_version_line, want_digest_line, respond_async_line}});
  if (response.ok() && offset_in(response)) return learn_from(response);
  // The answer to a HEAD has no body. An empty PATCH gets the same refusal, with its reason.
  if (response.status == 410) patch(offset_, [](auto, auto) {}, {});
  throw failure(response.problem());
}

void tus_upload::learn_from(const http_response& response) {
  const auto offset = offset_in(response).value_or(0);
  if (offset > offset_) retry_timer_.made_progress();
  offset_ = offset;
  show_position(offset, false);
  if (const auto field = response.header("repr-digest")) {
    digest_ = http::parse_repr_digest(*field).value();
  }
}

void tus_upload::show_position(std::uint64_t position, bool sent) {
  const auto change = static_cast<std::int64_t>(position - std::exchange(shown_, position));
  if (sent) {
    progress_.add_bytes(change);
  } else {
    progress_.skip_bytes(change);
  }
}

tus_upload::reader file_reader(const local_file& file, std::uint64_t start, file_hasher* hasher) {
  return [&file, start, hasher](std::uint64_t offset, std::span<char> buffer) {
    file.read_at(start + offset, buffer);
    if (hasher != nullptr) hasher->allow(buffer.size());
  };
}

std::string length_line(std::uint64_t length) {
  return "Upload-Length: " + std::to_string(length);
}

std::string digest_line(const std::string& digest) {
  return "Repr-Digest: " + http::digest_field(digest);
}

}  // namespace berth::cli
