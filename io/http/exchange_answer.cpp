// The half of an exchange that writes.

#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>

#include "io/http/exchange.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

void append_status_line(std::string& text, unsigned status) {
  text.append("HTTP/1.1 ").append(std::to_string(status)).append(" ");
  const auto known = boost::beast::http::int_to_status(status);
  if (status == 104) text += "Upload Resumption Supported";
  if (status == 460) text += "Checksum Mismatch";
  if (known != boost::beast::http::status::unknown) {
    const auto reason = boost::beast::http::obsolete_reason(known);
    text.append(reason.data(), reason.size());
  }
  text += "\r\n";
}

void append_field(std::string& text, std::string_view name, std::string_view value) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  if (!is_token(name) || std::ranges::any_of(value, is_control)) return;
  text.append(name).append(": ").append(value).append("\r\n");
}

const std::string& current_date_line() {
  thread_local std::chrono::sys_seconds made_at;
  thread_local std::string line;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (std::exchange(made_at, now) != now) line = "Date: " + date_field(now) + "\r\n";
  return line;
}

std::string_view method_label(std::string_view method) {
  static constexpr auto known =
      std::to_array<std::string_view>({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});
  return std::ranges::count(known, method) > 0 ? method : "OTHER";
}

}  // namespace

std::string exchange::interim_text(unsigned status, const header_list& headers) const {
  std::string text;
  append_status_line(text, status);
  if (status != 100) text += protocol_lines;
  for (const auto& [name, value] : headers) append_field(text, name, value);
  return text + "\r\n";
}

awaitable<void> exchange::send_interim(unsigned status, header_list headers) {
  if (!head_.is_http_1_1 || abandoned_) co_return;
  const std::string text = interim_text(status, headers);
  if (!co_await link_.write_all(text)) abandon();
}

std::string exchange::answer_text(std::optional<std::uint64_t> streamed_size) {
  const bool is_bodiless = answer.status == 204 || answer.status == 304;
  std::string text;
  text.reserve(640 + answer.body.size());
  append_status_line(text, answer.status);
  text.append(current_date_line()).append(protocol_lines);
  text.append("X-Request-ID: ").append(id_).append("\r\n");
  text += "X-Content-Type-Options: nosniff\r\nVary: Origin\r\n";
  if (!keeps_alive_ || !head_.is_http_1_1)
    text += keeps_alive_ ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
  if (const auto origin = header("Origin"); origin && home().origins.allows(*origin))
    home().origins.append_headers(text, *origin);
  else if (head_.method.empty() && home().origins.allows_all())
    home().origins.append_headers(text, "*");
  for (const auto& [name, value] : answer.headers) append_field(text, name, value);
  if (is_bodiless) return std::move(text) + "\r\n";
  if (!answer.content_type.empty()) append_field(text, "Content-Type", answer.content_type);
  if (!answer_is_open_)
    text.append("Content-Length: ")
        .append(std::to_string(streamed_size.value_or(answer.body.size())))
        .append("\r\n");
  text += "\r\n";
  if (head_.method != "HEAD") {
    text += answer.body;
    bytes_sent_ += answer.body.size();
  }
  return text;
}

awaitable<void> exchange::send_answer(std::optional<std::uint64_t> streamed_size) {
  answered_ = true;
  keeps_alive_ = head_.keep_alive && body_finished_ && !home().draining && !link_.is_surplus &&
                 !answer_is_open_;
  if (abandoned_) co_return;
  const std::string text = answer_text(streamed_size);
  const bool more = streamed_size.value_or(0) > 0 && head_.method != "HEAD";
  if (co_await link_.write_all(text, more)) co_return;
  client_left_ = true;
  abandon();
}

awaitable<void> exchange::send_open_answer() {
  answer_is_open_ = true;
  return send_answer();
}

void exchange::count_sent(std::size_t size) {
  if (size == 0) return;
  bytes_sent_ += size;
  home().bytes_sent.fetch_add(size, std::memory_order_relaxed);
}

void exchange::record() const {
  if (!home().settings.observe) return;
  const std::string client = client_address();
  home().settings.observe(
      {.request_id = id_,
       .upload_id = (answer.upload.text().empty() ? upload : answer.upload).text(),
       .method = method_label(head_.method),
       .route = route,
       .client = client,
       .status = client_left_ ? 499 : answer.status,
       .bytes_received = bytes_received_,
       .bytes_sent = bytes_sent_,
       .elapsed = std::chrono::ceil<std::chrono::microseconds>(deadline_in({}) - started_),
       .cause = answer.cause ? &*answer.cause : nullptr});
}

}  // namespace berth::http
