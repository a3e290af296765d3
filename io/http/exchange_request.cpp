// The half of an exchange that reads.

#include <algorithm>
#include <array>
#include <random>

#include "base/encoding.hpp"
#include "io/http/exchange.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "persistence/metadata/accounts.hpp"

namespace berth::http {
namespace {

/// Read at a time, and held without being counted. Little, so that a body lands in pooled buffers.
constexpr std::size_t ordinary_header_bytes = 4096;
/// For all connections together.
constexpr std::size_t max_long_request_bytes = std::size_t{16} << 20;

std::string fresh_request_id() {
  thread_local std::mt19937_64 numbers{(std::uint64_t{std::random_device{}()} << 32) |
                                       std::random_device{}()};
  const std::uint64_t number = numbers();
  return to_hex({reinterpret_cast<const char*>(&number), 7});
}

moved read_header_bytes(connection& link) {
  std::array<char, ordinary_header_bytes> buffer;
  const moved got = link.wire().read(buffer);
  link.input.append(buffer.data(), got.size);
  return got;
}

void drop_used_input(std::string& input, std::size_t size) {
  std::string(input, size).swap(input);
}

/// A key of berth's counts under any scheme or none, or its holder would pass for anonymous.
std::string_view credential_in(std::string_view authorization) {
  if (authorization.starts_with(key_prefix)) return authorization;
  const bool is_bearer = equals_ignoring_case(take_until(authorization, ' '), "Bearer");
  authorization = trim(authorization);
  return is_bearer || authorization.starts_with(key_prefix) ? authorization : "";
}

std::string in_seconds(duration time) {
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(time).count()) + " s";
}

}  // namespace

exchange::~exchange() {
  if (charged_bytes_ > 0) home().long_request_bytes -= charged_bytes_;
}

awaitable<bool> exchange::read_head(deadline idle_limit) {
  const duration allowed = home().settings.header_timeout;
  deadline limit = idle_limit;
  obstacle blocked = obstacle::unreadable;
  // Requests sent back to back must not keep the thread to themselves.
  if (!link_.input.empty()) co_await link_.wait_out(obstacle::unwritable, deadline{});
  for (std::size_t searched = 0;;) {
    if (id_.empty() && !link_.input.empty()) {
      id_ = fresh_request_id();
      started_ = deadline_in({});
      limit = link_.is_surplus ? idle_limit : started_ + allowed;
    }
    if (take_head(searched)) co_return true;
    if (blocked == obstacle::closed || home().draining) co_return false;
    if (has_passed(limit)) {
      if (link_.input.empty()) co_return false;
      refuse(fault::request_timeout,
             "The header did not arrive within " + in_seconds(allowed) + ".");
    }
    if (blocked == obstacle::unwritable)
      co_await link_.wait_out(blocked, limit);
    else
      co_await link_.wait_for_input(limit);
    blocked = read_header_bytes(link_).blocked;
  }
}

bool exchange::take_head(std::size_t& searched) {
  std::string& input = link_.input;
  input.erase(0, input.find_first_not_of("\r\n"));
  if (input.empty()) return false;
  if (!is_alphanumeric(input.front()))
    fail(errc::invalid_request, "The request is not HTTP/1.1. Is it TLS, sent to a plain port?");
  const std::size_t end = input.find("\r\n\r\n", searched);
  const std::size_t size = end == std::string::npos ? input.size() : end + 4;
  if (const std::size_t limit = home().settings.max_header_bytes; size > limit)
    refuse(fault::header_too_large, "A header may have " + std::to_string(limit) + " bytes.");
  header_bytes_ = size;
  charge(size);
  if (end == std::string::npos) {
    if (input.find("\n\n", searched) != std::string::npos)
      fail(errc::invalid_request, "The lines of a header must end with CR LF.");
    searched = size - std::min<std::size_t>(size, 3);
    return false;
  }
  head_ = parser_.parse_head({input.data(), size});
  drop_used_input(input, size);
  body_finished_ = head_.body_size == 0;
  if (const auto given = header("X-Request-ID"); given && given->size() <= 64 && is_token(*given))
    id_ = *given;
  return true;
}

void exchange::recognize_unparsed_head() {
  if (!link_.input.starts_with("HEAD ")) return;
  head_.method = "HEAD";
  route = "offset";
}

void exchange::charge(std::size_t held_bytes) {
  if (held_bytes <= ordinary_header_bytes + charged_bytes_) return;
  const std::size_t more = held_bytes - ordinary_header_bytes - charged_bytes_;
  const std::size_t budget = std::max(max_long_request_bytes, home().settings.max_header_bytes);
  charged_bytes_ += more;
  if (home().long_request_bytes.fetch_add(more) + more > budget)
    fail(errc::overloaded, "The server holds too many long requests. Try again.");
}

std::string_view exchange::path() const {
  std::string_view target = std::string_view(head_.target).substr(0, head_.target.find('?'));
  if (const std::size_t scheme = target.find("://"); scheme < target.find('/'))
    target.remove_prefix(std::min(target.size(), target.find('/', scheme + 3)));
  return target;
}

std::string_view exchange::query() const {
  std::string_view target = head_.target;
  take_until(target, '?');
  return target;
}

header_list exchange::parameters() const {
  std::string text(query());
  std::ranges::replace(text, '+', ' ');
  header_list decoded;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    const std::string_view name = take_until(value, '=');
    if (!name.empty()) decoded.emplace_back(percent_decode(name), percent_decode(value));
  }
  return decoded;
}

std::string exchange::base_url() const {
  // HTTP/1.0 needs no host, and then gets relative URLs.
  if (!head_.is_http_1_1 && !header("Host")) return home().proxies.public_url();
  return home().proxies.base_url(head_.fields, link_.peer_is_trusted());
}

std::string exchange::client_address() const {
  if (!link_.peer_is_trusted()) return link_.peer_address();
  return home().proxies.client_of(head_.fields).value_or(link_.peer_address());
}

caller exchange::who() const {
  caller from;
  from.credential = credential_in(header("Authorization").value_or(""));
  if (!home().settings.describe_requests) return from;
  std::string address = client_address();
  if (address.find(':') != std::string::npos) address = "[" + address + "]";
  // A query with a link's token stays away from hooks.
  const bool has_token = std::ranges::any_of(
      parameters(), [](const auto& each) { return each.second.starts_with(key_prefix); });
  from.request = std::make_shared<const request_summary>(
      request_summary{.method = head_.method,
                      .uri = has_token ? std::string(path()) : head_.target,
                      .remote_address = address + ":" + std::to_string(link_.peer_port()),
                      .headers = head_.fields.list});
  return from;
}

awaitable<bytes> exchange::read_body(const bool& stop) {
  const duration allowed = home().settings.body_timeout;
  const deadline limit = deadline_in(allowed);
  // The first bytes have most likely come with the header. Before later ones, others get a turn.
  obstacle blocked = std::exchange(body_begun_, true) ? obstacle::unreadable : obstacle::none;
  if (blocked == obstacle::none && !body_finished_ &&
      equals_ignoring_case(header("Expect").value_or(""), "100-continue"))
    co_await send_interim(100, {});
  body_broke_off_ = true;
  while (!body_finished_ && !stop) {
    if (home().draining) throw failure(shutting_down());
    if (has_passed(limit))
      refuse(fault::request_timeout, "The body was silent for " + in_seconds(allowed) + ".");
    if (blocked == obstacle::unwritable) co_await link_.wait_out(blocked, limit);
    if (blocked == obstacle::unreadable) co_await link_.wait_for_input(limit);
    buffer_pool::block block = home().buffers->try_take();
    if (!block) block = co_await wait_for_buffer(link_);
    bytes content = take_body(std::move(block), blocked);
    if (content.view.empty()) continue;
    body_broke_off_ = false;
    co_return content;
  }
  body_broke_off_ = false;
  co_return bytes{};
}

bytes exchange::take_body(buffer_pool::block block, obstacle& blocked) {
  const std::size_t skew = (body_offset_ + bytes_received_) % disk_block_bytes;
  char* const start = block.get() + skew;
  const std::size_t room = std::min<std::uint64_t>(
      buffer_pool::block_bytes - skew, head_.body_size.value_or(UINT64_MAX) - bytes_received_);
  const std::size_t earlier = link_.input.copy(start, room);
  if (earlier > 0) drop_used_input(link_.input, earlier);
  const moved got = earlier < room ? link_.wire().read({start + earlier, room - earlier}) : moved{};
  blocked = got.blocked == obstacle::unwritable ? got.blocked : obstacle::unreadable;
  std::size_t size = earlier + got.size;
  if (head_.body_size) {
    body_finished_ = bytes_received_ + size == *head_.body_size;
  } else {
    body_broke_off_ = false;
    const request_parser::decoded chunks = parser_.decode_chunks({start, size});
    body_broke_off_ = true;
    // No budget covers requests that were read ahead. The client sends them again.
    if (chunks.finished && chunks.unused.size() > ordinary_header_bytes)
      head_.keep_alive = false;
    else
      link_.input.insert(0, chunks.unused);
    body_finished_ = chunks.finished;
    size = chunks.size;
  }
  if (size == 0 && !body_finished_ && got.blocked == obstacle::closed) {
    client_left_ = true;
    fail(errc::invalid_request, "The connection closed before the end of the body.");
  }
  if (size == 0) return {};
  bytes_received_ += size;
  home().bytes_received.fetch_add(size, std::memory_order_relaxed);
  return home().buffers->keep(std::move(block), {start, size});
}

awaitable<std::string> exchange::read_small_body(std::size_t max_bytes) {
  const duration allowed = home().settings.body_timeout;
  const deadline limit = deadline_in(allowed);
  const bool never = false;
  std::string body;
  while (head_.body_size.value_or(body.size()) <= max_bytes) {
    charge(header_bytes_ + body.size());
    if (body_finished_) co_return body;
    if (has_passed(limit))
      refuse(fault::request_timeout, "The body did not arrive within " + in_seconds(allowed) + ".");
    body += (co_await read_body(never)).view;
  }
  fail(errc::too_large, "The body may have " + std::to_string(max_bytes) + " bytes.");
}

awaitable<bool> exchange::body_is_empty() {
  if (head_.body_size) co_return *head_.body_size == 0;
  const bool never = false;
  co_await read_body(never);
  co_return bytes_received_ == 0;
}

}  // namespace berth::http
