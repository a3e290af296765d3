#include "persistence/content/s3/transport.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <utility>

#include "base/error.hpp"

namespace berth::s3 {
namespace {

constexpr std::size_t max_idle_connections = 64;
constexpr std::size_t max_reply_bytes = std::size_t{8} << 20;

}  // namespace

/// A multi handle with one transfer, so that the caller pulls the response at its own pace.
class exchange::connection {
 public:
  connection(const std::string& ca_bundle, const std::atomic<bool>& stopped) : stopped_(stopped) {
    if (!multi_ || !easy_) fail(errc::unavailable, "The storage failed.", "libcurl did not start");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 5L);
    set(CURLOPT_BUFFERSIZE, 64L << 10);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 128L << 10);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_READFUNCTION, &send_body);
    set(CURLOPT_READDATA, this);
    set(CURLOPT_SEEKFUNCTION, &rewind_body);
    set(CURLOPT_SEEKDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive_body);
    set(CURLOPT_WRITEDATA, this);
    if (!ca_bundle.empty()) set(CURLOPT_CAINFO, ca_bundle.c_str());
  }

  void start(const http_request& request) {
    now_ = {.body = request.body, .patience = request.patience};
    // The query may hold a secret.
    now_.description = request.method + " " + request.url.substr(0, request.url.find('?'));
    error_.front() = '\0';
    curl_off_t size = 0;
    for (const std::string_view piece : request.body) size += static_cast<curl_off_t>(piece.size());
    // An empty value keeps libcurl from spending a round trip on 100-continue.
    curl_slist* lines = curl_slist_append(nullptr, "Expect:");
    for (const auto& [name, value] : request.headers)
      lines = curl_slist_append(lines, std::string(name).append(": ").append(value).c_str());
    headers_.reset(lines);
    set(CURLOPT_HTTPHEADER, lines);
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROXY, request.may_use_proxy ? nullptr : "");
    set(CURLOPT_HTTPGET, 1L);
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request.method == "PUT" || request.method == "POST") set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, size);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_multi_add_handle(multi_.get(), easy_.get());
  }

  void end() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  long status() {
    drive([&] { return !now_.spare.empty(); });
    long code = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
               ? found->value
               : "";
  }

  std::size_t read(std::span<char> buffer) {
    now_.room = buffer;
    now_.spare.erase(0, deliver(now_.spare));
    drive([&] { return now_.room.empty(); });
    return buffer.size() - std::exchange(now_.room, {}).size();
  }

  const std::string& description() const { return now_.description; }

 private:
  /// What belongs to one exchange.
  struct transfer {
    std::span<const std::string_view> body;
    duration patience{};
    std::string description;
    std::size_t piece = 0;
    std::size_t offset_in_piece = 0;
    /// What is left of the caller's buffer, and what arrived beyond it.
    std::span<char> room;
    std::string spare;
    bool progressed = false;
    bool paused = false;
    bool done = false;
  };

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  template <class Condition>
  void drive(Condition satisfied) {
    auto last_progress = std::chrono::steady_clock::now();
    while (!now_.done && !satisfied()) {
      if (std::exchange(now_.paused, false)) curl_easy_pause(easy_.get(), CURLPAUSE_CONT);
      perform();
      if (now_.done || satisfied()) return;
      const auto time = std::chrono::steady_clock::now();
      if (std::exchange(now_.progressed, false)) last_progress = time;
      if (time - last_progress > now_.patience) give_up("no progress in time");
      if (stopped_) give_up("the store is closed");
      curl_multi_poll(multi_.get(), nullptr, 0, 100, nullptr);
    }
  }

  void perform() {
    int count = 0;
    const CURLMcode code = curl_multi_perform(multi_.get(), &count);
    if (code != CURLM_OK) give_up(curl_multi_strerror(code));
    const CURLMsg* message = curl_multi_info_read(multi_.get(), &count);
    if (message == nullptr) return;
    if (message->data.result != CURLE_OK)
      give_up(error_.front() != '\0' ? error_.data() : curl_easy_strerror(message->data.result));
    now_.done = true;
  }

  [[noreturn]] void give_up(const char* reason) const {
    fail(errc::unavailable, "The storage cannot be reached.", now_.description + ": " + reason);
  }

  std::size_t deliver(std::string_view data) {
    const std::size_t size = data.copy(now_.room.data(), now_.room.size());
    now_.room = now_.room.subspan(size);
    return size;
  }

  static std::size_t receive_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& own = *static_cast<connection*>(self);
    own.now_.progressed = true;
    if (!own.now_.spare.empty()) {
      own.now_.paused = true;
      return CURL_WRITEFUNC_PAUSE;
    }
    const std::string_view arrived(data, size);
    own.now_.spare = arrived.substr(own.deliver(arrived));
    return size;
  }

  static std::size_t send_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    transfer& now = static_cast<connection*>(self)->now_;
    now.progressed = true;
    std::size_t filled = 0;
    while (filled < size && now.piece < now.body.size()) {
      const std::string_view piece = now.body[now.piece];
      const std::size_t copied = piece.copy(data + filled, size - filled, now.offset_in_piece);
      filled += copied;
      now.offset_in_piece += copied;
      if (now.offset_in_piece < piece.size()) break;
      ++now.piece;
      now.offset_in_piece = 0;
    }
    return filled;
  }

  /// libcurl sends a request again when it finds that the kept connection has died.
  static int rewind_body(void* self, curl_off_t offset, int origin) {
    if (offset != 0 || origin != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    transfer& now = static_cast<connection*>(self)->now_;
    now.piece = now.offset_in_piece = 0;
    return CURL_SEEKFUNC_OK;
  }

  const std::atomic<bool>& stopped_;
  transfer now_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

exchange::exchange(transport& pool, const http_request& request) : pool_(pool) {
  if (const std::scoped_lock lock(pool.mutex_); !pool.idle_.empty()) {
    connection_ = std::move(pool.idle_.back());
    pool.idle_.pop_back();
  }
  if (!connection_) connection_ = std::make_unique<connection>(pool.ca_bundle_, pool.stopped_);
  connection_->start(request);
}

exchange::~exchange() {
  connection_->end();
  const std::scoped_lock lock(pool_.mutex_);
  if (pool_.idle_.size() < max_idle_connections) pool_.idle_.push_back(std::move(connection_));
}

long exchange::status() {
  return connection_->status();
}

std::string exchange::header(const char* name) const {
  return connection_->header(name);
}

std::size_t exchange::read(std::span<char> buffer) {
  return connection_->read(buffer);
}

std::string exchange::read_rest() {
  std::string body;
  std::array<char, 16 << 10> buffer{};
  while (const std::size_t size = read(buffer)) {
    body.append(buffer.data(), size);
    if (body.size() > max_reply_bytes)
      fail(errc::unavailable, "The storage failed.",
           connection_->description() + ": the reply is too long");
  }
  return body;
}

transport::transport(std::string ca_bundle) : ca_bundle_(std::move(ca_bundle)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  idle_.reserve(max_idle_connections);
}

transport::~transport() {
  idle_.clear();
  curl_global_cleanup();
}

}  // namespace berth::s3
