#include "io/http/stream.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "actors/node.hpp"
#include "base/encoding.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "persistence/content/content_store.hpp"
#include "persistence/metadata/accounts.hpp"

namespace berth::http {
namespace {

/// The budget for long headers and small bodies, for all connections together.
constexpr std::size_t max_long_request_bytes = std::size_t{16} << 20;
/// How long a download that has begun waits before it tries a full queue again.
constexpr duration full_queue_pause{100};

/// Returns the Bearer token in an `Authorization` header, or empty. A berth key is accepted under
/// any scheme or none, since its holder would otherwise pass as anonymous.
std::string_view credential_in(std::string_view authorization) {
  if (authorization.starts_with(key_prefix)) return authorization;
  const bool is_bearer = equals_ignoring_case(take_until(authorization, ' '), "Bearer");
  authorization = trim(authorization);
  return is_bearer || authorization.starts_with(key_prefix) ? authorization : "";
}

std::string_view method_label(std::string_view method) {
  static constexpr auto known =
      std::to_array<std::string_view>({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});
  return std::ranges::count(known, method) > 0 ? method : "OTHER";
}

const std::string& current_date() {
  thread_local std::chrono::sys_seconds made_at;
  thread_local std::string date;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (std::exchange(made_at, now) != now) date = date_field(now);
  return date;
}

}  // namespace

stream::~stream() {
  if (charged_bytes_ > 0) server_.long_request_bytes -= charged_bytes_;
}

void stream::begin() {
  thread_local std::mt19937_64 numbers{(std::uint64_t{std::random_device{}()} << 32) |
                                       std::random_device{}()};
  const std::uint64_t number = numbers();
  id_ = to_hex({reinterpret_cast<const char*>(&number), 7});
  started_ = deadline_in({});
}

void stream::set_head(request_head head) {
  head_ = std::move(head);
  body_finished_ = head_.body_size == 0;
  if (const auto given = header("X-Request-ID"); given && given->size() <= 64 && is_token(*given))
    id_ = *given;
}

void stream::check_deadline(deadline limit, const char* what, duration allowed) {
  if (!has_passed(limit)) return;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(allowed).count();
  refuse(fault::request_timeout, what + (" " + std::to_string(seconds)) + " s.");
}

void stream::charge(std::size_t held_bytes) {
  if (held_bytes <= ordinary_header_bytes + charged_bytes_) return;
  const std::size_t more = held_bytes - ordinary_header_bytes - charged_bytes_;
  const std::size_t budget = std::max(max_long_request_bytes, settings().max_header_bytes);
  charged_bytes_ += more;
  if (server_.long_request_bytes.fetch_add(more) + more > budget)
    fail(errc::overloaded, "The server holds too many long requests. Try again.");
}

std::string_view stream::path() const {
  std::string_view target = std::string_view(head_.target).substr(0, head_.target.find('?'));
  if (const std::size_t scheme = target.find("://"); scheme < target.find('/'))
    target.remove_prefix(std::min(target.size(), target.find('/', scheme + 3)));
  return target;
}

header_list stream::parameters() const {
  std::string_view query = head_.target;
  take_until(query, '?');
  std::string text(query);
  std::ranges::replace(text, '+', ' ');
  header_list decoded;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    const std::string_view name = take_until(value, '=');
    if (!name.empty()) decoded.emplace_back(percent_decode(name), percent_decode(value));
  }
  return decoded;
}

std::string stream::base_url() const {
  if (head_.may_omit_host && !header("Host")) return server_.proxies.public_url();
  return server_.proxies.base_url(head_.fields, peer_.is_trusted_proxy);
}

std::string stream::client_address() const {
  if (!peer_.is_trusted_proxy) return peer_.address;
  return server_.proxies.client_of(head_.fields).value_or(peer_.address);
}

caller stream::who() const {
  caller from;
  from.credential = credential_in(header("Authorization").value_or(""));
  if (!settings().describe_requests) return from;
  // Hooks must not see the token of a download link, so they do not get such a query.
  const bool has_token = std::ranges::any_of(
      parameters(), [](const auto& each) { return each.second.starts_with(key_prefix); });
  from.request = std::make_shared<const request_summary>(
      request_summary{.method = head_.method,
                      .uri = has_token ? std::string(path()) : head_.target,
                      .remote_address = authority_of(client_address(), peer_.port),
                      .headers = head_.fields.list});
  return from;
}

task<std::string> stream::read_small_body(std::size_t max_bytes) {
  const duration allowed = settings().body_timeout;
  const deadline limit = deadline_in(allowed);
  const bool never = false;
  std::string body;
  while (head_.body_size.value_or(body.size()) <= max_bytes) {
    charge(header_bytes_ + body.size());
    if (body_finished_) co_return body;
    check_deadline(limit, "The body did not arrive within", allowed);
    body += (co_await read_body(never)).view;
  }
  fail(errc::too_large, "The body may have " + std::to_string(max_bytes) + " bytes.");
}

task<bool> stream::body_is_empty() {
  if (head_.body_size) co_return *head_.body_size == 0;
  const bool never = false;
  co_await read_body(never);
  co_return bytes_received_ == 0;
}

void stream::record() const {
  if (!settings().observe) return;
  const std::string client = client_address();
  settings().observe(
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

task<buffer_pool::block> stream::wait_for_buffer() {
  const auto slot = std::make_shared<buffer_pool::block>();
  const buffer_pool::ticket place = server_.buffers->take_later(
      tenant, [self = waiter_.weak_from_this(), slot](buffer_pool::block given) {
        if (const auto alive = self.lock())
          alive->notify([slot, given = std::move(given)]() mutable {
            *slot = std::move(given);
            return true;
          });
      });
  const deadline limit = deadline_in(server_.settings.body_timeout);
  while (!*slot) {
    if (server_.draining) throw failure(shutting_down());
    if (has_passed(limit)) fail(errc::overloaded, "The server has no buffer free. Try again.");
    co_await waiter_.pause(limit);
  }
  co_return std::move(*slot);
}

task<> stream::run_download(std::function<void()> work) {
  const auto start = [&](auto then) { server_.actors.run_download(work, std::move(then), tenant); };
  const deadline limit = deadline_in(settings().body_timeout);
  result<> ran = co_await waiter_.wait_for<result<>>(start);
  while (ran.is(errc::overloaded) && answered_ && !server_.draining && !has_passed(limit)) {
    co_await waiter_.pause(deadline_in(full_queue_pause));
    ran = co_await waiter_.wait_for<result<>>(start);
  }
  ran.value();
}

task<bytes> stream::read_content(std::shared_ptr<content_reader> content, byte_range range) {
  const buffer_pool::block block = co_await wait_for_buffer();
  const std::size_t size = std::min<std::uint64_t>(range.size, buffer_pool::block_bytes);
  const auto read = [content, block, size, offset = range.first] {
    if (content->read(offset, {block.get(), size}) != size)
      fail(errc::unavailable, "The content cannot be read.", "it is shorter than its record");
  };
  co_await run_download(read);
  co_return bytes{.owner = block, .view = {block.get(), size}};
}

void stream::list_answer_headers(const header_sink& add) const {
  add("Date", current_date());
  if (!protocol_header.name.empty()) add(protocol_header.name, protocol_header.value);
  add("X-Request-ID", id_);
  add("X-Content-Type-Options", "nosniff");
  add("Vary", "Origin");
  const origin_policy& origins = server_.origins;
  const std::optional<std::string_view> origin = header("Origin");
  // A request that could not be parsed may have come from any page.
  if (origin ? origins.allows(*origin) : head_.method.empty() && origins.allows_all()) {
    add("Access-Control-Allow-Origin", origin.value_or("*"));
    // Only origins that the operator has listed may send cookies.
    if (!origins.allows_all()) add("Access-Control-Allow-Credentials", "true");
    add("Access-Control-Expose-Headers", exposed_headers);
  }
  for (const auto& [name, value] : answer.headers)
    if (is_token(name) && is_field_value(value)) add(name, value);
  if (answer_has_body() && !answer.content_type.empty() && is_field_value(answer.content_type))
    add("Content-Type", answer.content_type);
}

}  // namespace berth::http
