#include "io/outbound/endpoint.hpp"

#include "base/encoding.hpp"

namespace berth {

endpoint::endpoint(std::string name, std::string url, duration timeout, std::size_t reply_limit)
    : name_(std::move(name)), url_(std::move(url)), timeout_(timeout), reply_limit_(reply_limit) {
  const std::string lowered = lower_case(url_);
  if (!(lowered.starts_with("http://") || lowered.starts_with("https://")) ||
      curl::origin_of(url_).empty())
    fail(errc::invalid_request, name_ + " needs a valid URL that begins with http:// or https://.");
}

std::string endpoint::fetch() {
  auto reply = send({}, {});
  if (!reply.ok()) unanswered("status " + std::to_string(reply.status));
  if (reply.fault == curl::fault::too_long)
    unanswered("the reply is longer than " + std::to_string(reply_limit_) + " bytes");
  return std::move(reply.body);
}

curl::response endpoint::post(const header_list& headers, std::string_view body) {
  return send({.method = "POST", .body = {&body, 1}}, headers);
}

curl::response endpoint::post(const header_list& headers, content_reader& body,
                              std::uint64_t length) {
  std::uint64_t offset = 0;
  const auto read_next = [&](std::span<char> buffer) {
    const std::size_t count = body.read(offset, buffer);
    offset += count;
    return count;
  };
  return send({.method = "POST",
               .source = read_next,
               .source_length = length,
               .rewind = [&] { offset = 0; },
               .send_buffer_bytes = 1L << 20},
              headers);
}

void endpoint::unanswered(const std::string& detail) const {
  fail(errc::unavailable, name_ + " gave no usable answer.", printable(detail));
}

curl::response endpoint::send(curl::request request, const header_list& headers) {
  constexpr std::size_t longest_header = 16'384;
  for (const auto& [name, value] : headers)
    request.headers.push_back(printable(std::string(name).append(": ") + value, longest_header));
  request.url = url_;
  request.max_body_bytes = reply_limit_;
  request.connect_timeout = std::chrono::seconds{10};
  request.total_timeout = timeout_;
  request.user_agent = "berth";
  auto reply = connections_.send(std::move(request));
  if (reply.fault != curl::fault::none && reply.fault != curl::fault::too_long)
    unanswered(reply.fault_text);
  return reply;
}

}  // namespace berth
