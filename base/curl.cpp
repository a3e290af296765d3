#include "base/curl.hpp"

#include <curl/curl.h>

#include <array>
#include <new>

#include "base/event_loop.hpp"

namespace berth::curl {

/// The multi handle holds the open connections, and runs one transfer at a time.
struct handles {
  std::array<char, CURL_ERROR_SIZE> error_text{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{nullptr, curl_easy_cleanup};

  void set(CURLoption option, auto value) const { curl_easy_setopt(easy.get(), option, value); }
  void set_text(CURLoption option, const std::string& text) const {
    if (!text.empty()) set(option, text.c_str());
  }
};

namespace {

constexpr int stop_poll_ms = 100;
/// libcurl can send a body up to this size in one write with the header.
constexpr std::uint64_t small_body_bytes = std::uint64_t{64} << 10;

idle_pool<handles>::owned make_handles() {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return {new handles, [](handles* made) { delete made; }};
}

fault fault_of(CURLcode code) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
    return fault::untrusted;
  return code == CURLE_UNSUPPORTED_PROTOCOL ? fault::unsupported_protocol : fault::network;
}

struct parsed_url {
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle{curl_url(), curl_url_cleanup};

  /// A relative URL is resolved against the one that was set before.
  bool set(const std::string& url) const {
    return curl_url_set(handle.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  }
  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl_url_get(handle.get(), part, &text, flags) != CURLUE_OK) return {};
    return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
  }
};

}  // namespace

pool::pool(std::size_t max_idle) : idle_(make_handles, max_idle) {}

response pool::send(request wanted) {
  return std::move(transfer(*this, std::move(wanted)).finish());
}

transfer::transfer(pool& connections, request wanted)
    : pool_(connections), handles_(connections.idle_.borrow()), request_(std::move(wanted)) {
  if (!handles_->easy) handles_->easy.reset(curl_easy_init());
  // A name without a value keeps libcurl from adding that header itself.
  handles_->headers.reset(curl_slist_append(nullptr, "Expect:"));
  if (!handles_->multi || !handles_->easy || !handles_->headers) throw std::bad_alloc();
  request_.headers.emplace_back("Content-Type:");
  for (const std::string& line : request_.headers)
    if (curl_slist_append(handles_->headers.get(), line.c_str()) == nullptr) throw std::bad_alloc();
  handles_->error_text.front() = '\0';
  curl_easy_reset(handles_->easy.get());
  set_options();
  set_method_and_body();
  curl_multi_add_handle(handles_->multi.get(), handles_->easy.get());
}

transfer::~transfer() {
  curl_multi_remove_handle(handles_->multi.get(), handles_->easy.get());
  // After a broken upload, libcurl 8.14 tries to rewind every later request on the same handle.
  if (response_.fault != fault::none) handles_->easy.reset();
}

void transfer::set_options() {
  const handles& curl = *handles_.get();
  curl.set(CURLOPT_URL, request_.url.c_str());
  curl.set(CURLOPT_PROTOCOLS_STR, "http,https");
  curl.set(CURLOPT_NOSIGNAL, 1L);
  curl.set(CURLOPT_ERRORBUFFER, handles_->error_text.data());
  curl.set(CURLOPT_HTTPHEADER, curl.headers.get());
  curl.set(CURLOPT_HEADERFUNCTION, &callback<&transfer::on_header>);
  curl.set(CURLOPT_WRITEFUNCTION, &callback<&transfer::on_receive>);
  curl.set(CURLOPT_READFUNCTION, &callback<&transfer::on_send>);
  for (const auto data :
       {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA})
    curl.set(data, this);
  curl.set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count()));
  curl.set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.total_timeout.count()));
  curl.set(CURLOPT_PATH_AS_IS, static_cast<long>(request_.path_as_is));
  curl.set(CURLOPT_TCP_KEEPALIVE, static_cast<long>(request_.tcp_keepalive));
  curl.set_text(CURLOPT_USERAGENT, request_.user_agent);
  curl.set_text(CURLOPT_CAINFO, request_.ca_file);
  curl.set_text(CURLOPT_PINNEDPUBLICKEY, request_.pinned_key);
  if (!request_.pinned_key.empty()) {
    curl.set(CURLOPT_SSL_VERIFYPEER, 0L);
    curl.set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!request_.may_use_proxy) curl.set(CURLOPT_PROXY, "");
  if (request_.http1_only) curl.set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  if (const long size = request_.send_buffer_bytes) curl.set(CURLOPT_UPLOAD_BUFFERSIZE, size);
  if (const long size = request_.receive_buffer_bytes) curl.set(CURLOPT_BUFFERSIZE, size);
}

void transfer::set_method_and_body() {
  const handles& curl = *handles_.get();
  const std::string& method = request_.method;
  curl.set(CURLOPT_CUSTOMREQUEST, method.c_str());
  if (method == "HEAD") curl.set(CURLOPT_NOBODY, 1L);
  if (method == "HEAD" || method == "GET" || (method == "DELETE" && request_.body.empty())) return;
  std::uint64_t size = request_.source_length;
  for (const std::string_view piece : request_.body) size += piece.size();
  if (!request_.source && request_.body.size() == 1 && size <= small_body_bytes) {
    curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(size));
    curl.set(CURLOPT_POSTFIELDS, size > 0 ? request_.body.front().data() : "");
    return;
  }
  const curl_seek_callback on_seek = [](void* context, curl_off_t offset, int origin) {
    transfer& self = *static_cast<transfer*>(context);
    if (offset != 0 || origin != SEEK_SET || (self.request_.source && !self.request_.rewind))
      return CURL_SEEKFUNC_CANTSEEK;
    if (self.request_.rewind) self.request_.rewind();
    self.piece_ = self.offset_in_piece_ = 0;
    return CURL_SEEKFUNC_OK;
  };
  curl.set(CURLOPT_SEEKFUNCTION, on_seek);
  curl.set(CURLOPT_UPLOAD, 1L);
  curl.set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size));
}

void transfer::await_header() {
  run_until([&] { return !surplus_.empty(); });
}

std::size_t transfer::read(std::span<char> buffer) {
  unfilled_ = buffer;
  surplus_.erase(0, fill_reader(surplus_));
  run_until([&] { return unfilled_.empty(); });
  return buffer.size() - std::exchange(unfilled_, {}).size();
}

response& transfer::finish() {
  is_finishing_ = true;
  if (std::string early = std::exchange(surplus_, {}); !early.empty()) on_receive(early);
  run_until([] { return false; });
  return response_;
}

template <class Condition>
void transfer::run_until(Condition is_satisfied) {
  auto last_progress = std::chrono::steady_clock::now();
  std::int64_t moved = bytes_moved();
  while (!has_ended_ && !is_satisfied()) {
    step();
    if (has_ended_ || is_satisfied()) break;
    const auto now = std::chrono::steady_clock::now();
    if (const auto total = bytes_moved(); std::exchange(moved, total) != total) last_progress = now;
    if (request_.stall_timeout > duration{} && now - last_progress > request_.stall_timeout)
      end(fault::network, "no progress in time");
    else if (pool_.stopped())
      end(fault::network, "the client has been stopped");
    else
      curl_multi_poll(handles_->multi.get(), nullptr, 0, stop_poll_ms, nullptr);
  }
  if (thrown_) std::rethrow_exception(thrown_);
}

std::int64_t transfer::bytes_moved() const {
  curl_off_t sent = 0;
  curl_off_t received = 0;
  curl_easy_getinfo(handles_->easy.get(), CURLINFO_SIZE_UPLOAD_T, &sent);
  curl_easy_getinfo(handles_->easy.get(), CURLINFO_SIZE_DOWNLOAD_T, &received);
  return sent + received;
}

/// Does the work that is possible without waiting.
void transfer::step() {
  note_blocking_call();  // Its callers wait between steps.
  if (std::exchange(is_paused_, false)) curl_easy_pause(handles_->easy.get(), CURLPAUSE_CONT);
  int count = 0;
  if (const CURLMcode code = curl_multi_perform(handles_->multi.get(), &count); code != CURLM_OK)
    return end(fault::network, curl_multi_strerror(code));
  const CURLMsg* message = curl_multi_info_read(handles_->multi.get(), &count);
  if (message == nullptr) return;
  CURLcode code = message->data.result;
  // libcurl reports success when a connection closes in the middle of the header.
  if (code == CURLE_OK && !response_.has_header) code = CURLE_GOT_NOTHING;
  if (code == CURLE_OK) return end(fault::none, "");
  const char* text = handles_->error_text.data();
  end(fault_of(code), *text != '\0' ? text : curl_easy_strerror(code));
}

/// Ends the transfer. Only the first cause is kept, since libcurl's later error is a result of it.
void transfer::end(fault cause, const char* text) {
  if (std::exchange(has_ended_, true)) return;
  response_.fault = cause;
  response_.fault_text = text;
}

/// Calls `Method` for libcurl. An exception must not pass through libcurl, so this saves it for
/// `run_until` to throw.
template <auto Method>
std::size_t transfer::callback(char* data, std::size_t /*one*/, std::size_t size, void* self) {
  transfer& own = *static_cast<transfer*>(self);
  try {
    return (own.*Method)({data, size});
  } catch (...) {
    own.thrown_ = std::current_exception();
    own.end(fault::network, "the transfer was aborted");
    // This value also aborts a write callback, since libcurl expects that to return `size`.
    return CURL_READFUNC_ABORT;
  }
}

std::size_t transfer::on_header(std::span<char> data) {
  const std::string_view line(data.data(), data.size());
  // A new status line drops the headers of an interim response.
  if (line.starts_with("HTTP/"))
    response_.headers.clear();
  else if (const auto colon = line.find(':'); colon != std::string_view::npos)
    response_.headers.emplace_back(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
  curl_easy_getinfo(handles_->easy.get(), CURLINFO_RESPONSE_CODE, &response_.status);
  if (response_.status >= 200 && (line == "\r\n" || line == "\n")) response_.has_header = true;
  return data.size();
}

std::size_t transfer::on_receive(std::span<char> data) {
  const std::string_view piece(data.data(), data.size());
  if (!is_finishing_) {
    is_paused_ = !surplus_.empty();
    if (is_paused_) return CURL_WRITEFUNC_PAUSE;
    surplus_ = piece.substr(fill_reader(piece));
  } else if (request_.sink && response_.ok()) {
    request_.sink(response_, piece);
  } else {
    const std::size_t room = request_.max_body_bytes - response_.body.size();
    response_.body.append(piece.substr(0, room));
    if (piece.size() > room) end(fault::too_long, "the reply is too long");
  }
  return response_.fault == fault::none ? piece.size() : 0;
}

std::size_t transfer::on_send(std::span<char> buffer) {
  if (request_.source) return request_.source(buffer);
  std::size_t filled = 0;
  for (; piece_ < request_.body.size(); ++piece_, offset_in_piece_ = 0) {
    const std::string_view rest = request_.body[piece_].substr(offset_in_piece_);
    const std::size_t copied = rest.copy(buffer.data() + filled, buffer.size() - filled);
    filled += copied;
    offset_in_piece_ += copied;
    if (copied < rest.size()) break;
  }
  return filled;
}

std::size_t transfer::fill_reader(std::string_view data) {
  const std::size_t size = data.copy(unfilled_.data(), unfilled_.size());
  unfilled_ = unfilled_.subspan(size);
  return size;
}

std::string origin_of(const std::string& url) {
  const parsed_url parsed;
  if (!parsed.set(url)) return {};
  return parsed.get(CURLUPART_SCHEME) + "://" + lower_case(parsed.get(CURLUPART_HOST)) + ":" +
         parsed.get(CURLUPART_PORT, CURLU_DEFAULT_PORT);
}

std::string resolved_url(const std::string& base, const std::string& location) {
  const parsed_url parsed;
  parsed.set(base);
  return parsed.set(location) ? parsed.get(CURLUPART_URL) : location;
}

}  // namespace berth::curl
