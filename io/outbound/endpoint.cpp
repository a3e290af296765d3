#include "io/outbound/endpoint.hpp"

#include <curl/curl.h>

#include <array>
#include <new>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

constexpr long endpoint_connect_timeout_ms = 10'000;
constexpr long endpoint_send_buffer_bytes = 1L << 20;
constexpr std::size_t longest_sent_header = 16'384;

struct reply_collector {
  endpoint_reply reply;
  std::size_t limit = 0;

  static std::size_t take(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<reply_collector*>(context);
    const std::size_t kept = std::min(size, self.limit - self.reply.body.size());
    self.reply.body.append(data, kept);
    self.reply.cut = kept < size;
    return kept;
  }
};

struct body_feeder {
  content_reader& content;
  std::uint64_t offset = 0;
  std::optional<error> trouble;

  static std::size_t give(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<body_feeder*>(context);
    const auto count = catch_failure([&] { return self.content.read(self.offset, {data, size}); });
    if (!count) {
      self.trouble = count.error();
      return CURL_READFUNC_ABORT;
    }
    self.offset += count.value();
    return count.value();
  }

  // libcurl starts again when a kept connection turns out to be closed.
  static int seek(void* context, curl_off_t offset, int /*from_start*/) {
    static_cast<body_feeder*>(context)->offset = static_cast<std::uint64_t>(offset);
    return CURL_SEEKFUNC_OK;
  }
};

idle_pool<void>::owned make_curl_handle() {
  idle_pool<void>::owned handle(curl_easy_init(), curl_easy_cleanup);
  if (!handle) throw std::bad_alloc();
  return handle;
}

bool is_web_url(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  return (lower_case(url).starts_with("http://") || lower_case(url).starts_with("https://")) &&
         curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
}

}  // namespace

endpoint::endpoint(std::string name, std::string url, duration timeout, std::size_t reply_limit)
    : name_(std::move(name)),
      url_(std::move(url)),
      timeout_(timeout),
      reply_limit_(reply_limit),
      handles_(make_curl_handle) {
  if (!is_web_url(url_))
    fail(errc::invalid_request, name_ + " needs a valid URL that begins with http:// or https://.");
}

std::string endpoint::fetch() {
  const auto curl = handles_.borrow();
  curl_easy_reset(curl.get());
  auto reply = perform(curl.get(), {});
  if (!reply.succeeded()) unanswered("status " + std::to_string(reply.status));
  if (reply.cut) unanswered("the reply is longer than " + std::to_string(reply_limit_) + " bytes");
  return std::move(reply.body);
}

endpoint_reply endpoint::post(const header_list& headers, const std::string& body) {
  const auto curl = handles_.borrow();
  curl_easy_reset(curl.get());
  curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, body.data());
  return perform(curl.get(), headers);
}

endpoint_reply endpoint::post(const header_list& headers, content_reader& body,
                              std::uint64_t length) {
  body_feeder feeder{.content = body};
  const auto curl = handles_.borrow();
  curl_easy_reset(curl.get());
  curl_easy_setopt(curl.get(), CURLOPT_POST, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(length));
  curl_easy_setopt(curl.get(), CURLOPT_UPLOAD_BUFFERSIZE, endpoint_send_buffer_bytes);
  curl_easy_setopt(curl.get(), CURLOPT_READFUNCTION, body_feeder::give);
  curl_easy_setopt(curl.get(), CURLOPT_READDATA, &feeder);
  curl_easy_setopt(curl.get(), CURLOPT_SEEKFUNCTION, body_feeder::seek);
  curl_easy_setopt(curl.get(), CURLOPT_SEEKDATA, &feeder);
  auto reply = catch_failure([&] { return perform(curl.get(), headers); });
  if (feeder.trouble) throw failure(*feeder.trouble);
  return std::move(reply).value();
}

void endpoint::unanswered(const std::string& detail) const {
  fail(errc::unavailable, name_ + " gave no usable answer.", printable(detail));
}

endpoint_reply endpoint::perform(void* curl, const header_list& headers) {
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> lines(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  if (!lines) throw std::bad_alloc();
  for (const auto& [name, value] : headers) {
    const std::string line = printable(std::string(name).append(": ") + value, longest_sent_header);
    if (curl_slist_append(lines.get(), line.c_str()) == nullptr) throw std::bad_alloc();
  }
  reply_collector collector{.limit = reply_limit_};
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl, CURLOPT_URL, url_.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines.get());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_.count()));
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, endpoint_connect_timeout_ms);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, reply_collector::take);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &collector);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  const CURLcode outcome = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &collector.reply.status);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  if (outcome != CURLE_OK && !collector.reply.cut)
    unanswered(reason.front() != '\0' ? reason.data() : curl_easy_strerror(outcome));
  return std::move(collector.reply);
}

}  // namespace berth
