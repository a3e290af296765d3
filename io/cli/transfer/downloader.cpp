#include "io/cli/transfer/downloader.hpp"

#include <algorithm>
#include <vector>

#include "base/result.hpp"
#include "config/values.hpp"
#include "io/http/fields/digests.hpp"
#include "io/http/fields/disposition.hpp"

namespace berth::cli {

downloader::downloader(http_client& client, progress_bar& progress, duration retry_for,
                       local_file& output)
    : client_(client),
      progress_(progress),
      retry_timer_(retry_for, progress, "download"),
      output_(output) {}

void downloader::resume() {
  const auto size = output_.size();
  std::vector<char> buffer;
  for (; stored_ < size; stored_ += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(size - stored_, std::uint64_t{256} << 10));
    output_.read_at(stored_, buffer);
    digest_.update({buffer.data(), buffer.size()});
  }
  progress_.skip_bytes(static_cast<std::int64_t>(size));
  if (size > 0) progress_.note("resuming at byte " + std::to_string(size));
}

void downloader::fetch(const std::string& url, const name_callback& on_name) {
  const auto step = [&] { request(url, on_name); };
  for (auto outcome = catch_failure(step); !outcome; outcome = catch_failure(step)) {
    retry_timer_.wait_or_throw(outcome.error(), client_.has_reached_server());
  }
  if (digest_.value() != expected_digest_) {
    fail(errc::digest_mismatch, "what arrived does not have the SHA-256 that the server recorded");
  }
}

void downloader::request(const std::string& url, const name_callback& on_name) {
  bool begun = false;
  http_request get{.url = url};
  // Asking for the last byte again keeps the range valid when nothing else is missing.
  position_ = stored_ > 0 ? stored_ - 1 : 0;
  if (position_ > 0) get.headers.push_back("Range: bytes=" + std::to_string(position_) + "-");
  get.sink = [&](const http_response& response, std::string_view piece) {
    if (!std::exchange(begun, true)) begin_body(response, on_name);
    store(piece);
  };
  const auto response = client_.send(get);
  if (response.status == 416)
    fail(errc::digest_mismatch, "the partial file is longer than the upload");
  if (!response.ok()) throw failure(response.problem());
  if (!begun) begin_body(response, on_name);
}

void downloader::begin_body(const http_response& response, const name_callback& on_name) {
  const auto digest = response.header("repr-digest");
  if (!digest)
    fail(errc::digest_mismatch, "the server states no digest, so nothing can be verified");
  expected_digest_ = http::parse_repr_digest(*digest).value();
  on_name(http::parse_file_name(response.header("content-disposition").value_or("")).value_or(""));
  if (response.status != 206) position_ = 0;
  if (const auto length = response.header("content-length")) {
    progress_.expect(position_ + config::parse_count(*length), 1);
  }
}

void downloader::store(std::string_view piece) {
  const auto repeated = std::min<std::uint64_t>(piece.size(), stored_ - position_);
  position_ += piece.size();
  piece.remove_prefix(repeated);
  if (piece.empty()) return;
  output_.write(piece);
  digest_.update(piece);
  stored_ += piece.size();
  progress_.add_bytes(std::ssize(piece));
  retry_timer_.made_progress();
}

}  // namespace berth::cli
