#include "io/http/http1/exchange.hpp"

#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>

#include "io/http/page_cache.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "persistence/content/content_store.hpp"

namespace berth::http::http1 {
namespace {

/// Most headers fit in a request's first read. What it takes of the body is held in memory until
/// the upload has a writer.
constexpr std::size_t first_read_bytes = 1024;
/// A download thread sends a file in such pieces, and turns to another download after this time.
constexpr std::size_t worker_piece_bytes = std::size_t{256} << 10;
constexpr duration worker_turn{2};
/// A client that takes no bytes for so long loses its buffer, and berth reads the bytes again.
constexpr duration stalled_buffer_timeout = std::chrono::seconds{5};

void append_status_line(std::string& text, unsigned status) {
  namespace beast = boost::beast::http;
  text.append("HTTP/1.1 ").append(std::to_string(status)).append(" ");
  if (status == 104) text += "Upload Resumption Supported";
  if (status == 460) text += "Checksum Mismatch";
  if (const auto known = beast::int_to_status(status); known != beast::status::unknown)
    text += beast::obsolete_reason(known);
  text += "\r\n";
}

void append_field(std::string& text, std::string_view name, std::string_view value) {
  text.append(name).append(": ").append(value).append("\r\n");
}

/// Removes the first `size` bytes. Unlike `erase`, this also frees their memory.
void drop_used_input(std::string& input, std::size_t size) {
  std::string(input, size).swap(input);
}

/// Blocks on the storage, but never on the peer.
io_result send_for_one_turn(transport& io, int file, byte_range rest) {
  const deadline limit = deadline_in(worker_turn);
  std::size_t total = 0;
  while (total < rest.size && (total == 0 || !has_passed(limit))) {
    const io_result sent =
        io.send_file(file, rest.first + total, std::min(rest.size - total, worker_piece_bytes));
    if (sent.size == 0) return total == 0 ? sent : io_result{.size = total};
    total += sent.size;
  }
  return {.size = total};
}

}  // namespace

task<bool> exchange::read_head(deadline idle_limit) {
  const duration allowed = settings().header_timeout;
  deadline limit = idle_limit;
  io_status status = io_status::want_read;
  // Let other connections run between pipelined requests.
  if (!client_.input.empty()) co_await client_.wait_for_socket(io_status::want_write, deadline{});
  bool is_last_read = false;
  for (std::size_t searched = 0;;) {
    if (id().empty() && !client_.input.empty()) {
      begin();
      limit = deadline_in(allowed);
    }
    if (take_head(searched)) co_return true;
    if (status == io_status::closed || server().draining || is_last_read) co_return false;
    if (client_.input.empty() && has_passed(limit)) co_return false;
    if (!client_.input.empty()) check_deadline(limit, "The header did not arrive within", allowed);
    // An evicted connection still reads what has arrived, since that may be a whole request.
    is_last_read = client_.slot().is_evicted();
    if (!is_last_read) co_await client_.wait_to_read(status, limit);
    status = read_header_bytes();
  }
}

/// Reads little at a time, so that most of a body goes straight into pooled buffers.
io_status exchange::read_header_bytes() {
  std::array<char, ordinary_header_bytes> buffer;
  const std::size_t size =
      client_.input.empty() && !client_.slot().is_evicted() ? first_read_bytes : buffer.size();
  const io_result got = client_.io().read({buffer.data(), size});
  client_.input.append(buffer.data(), got.size);
  return got.status;
}

bool exchange::take_head(std::size_t& searched) {
  std::string& input = client_.input;
  input.erase(0, input.find_first_not_of("\r\n"));
  if (input.empty()) return false;
  if (!is_alphanumeric(input.front()))
    fail(errc::invalid_request, "The request is not HTTP/1.1. Is it TLS, sent to a plain port?");
  const std::size_t end = input.find("\r\n\r\n", searched);
  const std::size_t size = end == std::string::npos ? input.size() : end + 4;
  if (const std::size_t limit = settings().max_header_bytes; size > limit)
    refuse(fault::header_too_large, "A header may have " + std::to_string(limit) + " bytes.");
  header_bytes_ = size;
  charge(size);
  if (end == std::string::npos) {
    if (input.find("\n\n", searched) != std::string::npos)
      fail(errc::invalid_request, "The lines of a header must end with CR LF.");
    searched = size - std::min<std::size_t>(size, 3);
    return false;
  }
  set_head(parser_.parse_head({input.data(), size}));
  drop_used_input(input, size);
  return true;
}

task<bytes> exchange::read_body(const bool& stop) {
  const duration allowed = settings().body_timeout;
  const deadline limit = deadline_in(allowed);
  // The first bytes have probably arrived with the header, so the first read does not wait. Later
  // reads do, which gives other connections a turn.
  io_status status = std::exchange(body_begun_, true) ? io_status::want_read : io_status::ok;
  if (status == io_status::ok && !body_finished_ &&
      equals_ignoring_case(header("Expect").value_or(""), "100-continue"))
    co_await send_interim(100, {});
  body_broke_off_ = true;
  while (!body_finished_ && !stop) {
    if (server().draining) throw failure(shutting_down());
    check_deadline(limit, "The body was silent for", allowed);
    if (status != io_status::ok) co_await client_.wait_to_read(status, limit);
    buffer_pool::block block = server().buffers->try_take(tenant);
    if (!block) block = co_await wait_for_buffer();
    bytes content = take_body(std::move(block), status);
    if (!content.view.empty()) {
      body_broke_off_ = false;
      co_return content;
    }
  }
  body_broke_off_ = false;
  co_return bytes{};
}

bytes exchange::take_body(buffer_pool::block block, io_status& status) {
  const std::size_t skew = (body_offset_ + bytes_received_) % disk_block_bytes;
  char* const start = block.get() + skew;
  const std::size_t room = std::min<std::uint64_t>(
      buffer_pool::block_bytes - skew, head_.body_size.value_or(UINT64_MAX) - bytes_received_);
  const std::size_t earlier = client_.input.copy(start, room);
  if (earlier > 0) drop_used_input(client_.input, earlier);
  const io_result got =
      earlier < room ? client_.io().read({start + earlier, room - earlier}) : io_result{};
  status = got.status == io_status::want_write ? got.status : io_status::want_read;
  std::size_t size = earlier + got.size;
  if (head_.body_size) {
    body_finished_ = bytes_received_ + size == *head_.body_size;
  } else {
    body_broke_off_ = false;
    const request_parser::decoded chunks = parser_.decode_chunks({start, size});
    body_broke_off_ = true;
    // No budget covers pipelined requests that were read ahead, so the connection closes instead
    // of holding many. The client then sends them again.
    if (chunks.finished && chunks.unused.size() > ordinary_header_bytes)
      parser_.keep_alive = false;
    else
      client_.input.insert(0, chunks.unused);
    body_finished_ = chunks.finished;
    size = chunks.size;
  }
  if (size == 0 && !body_finished_ && got.status == io_status::closed) {
    client_left_ = true;
    fail(errc::invalid_request, "The connection closed before the end of the body.");
  }
  if (size == 0) return {};
  bytes_received_ += size;
  server().bytes_received.fetch_add(size, std::memory_order_relaxed);
  return server().buffers->keep(tenant, std::move(block), {start, size});
}

task<> exchange::send_interim(unsigned status, header_list headers) {
  if (!parser_.is_http_1_1 || is_aborted()) co_return;
  std::string text;
  append_status_line(text, status);
  if (status != 100 && !protocol_header.name.empty())
    append_field(text, protocol_header.name, protocol_header.value);
  for (const auto& [name, value] : headers)
    if (is_token(name) && is_field_value(value)) append_field(text, name, value);
  text += "\r\n";
  co_await send_more(text);
}

std::string exchange::answer_text(std::optional<std::uint64_t> length, std::string_view body) {
  std::string text;
  text.reserve(640 + body.size());
  append_status_line(text, answer.status);
  list_answer_headers([&text](auto name, auto value) { append_field(text, name, value); });
  if (!keeps_alive_ || !parser_.is_http_1_1)
    append_field(text, "Connection", keeps_alive_ ? "keep-alive" : "close");
  if (length && answer_has_body()) append_field(text, "Content-Length", std::to_string(*length));
  text += "\r\n";
  if (answer_has_body() && head_.method != "HEAD") {
    text += body;
    bytes_sent_ += body.size();
  }
  return text;
}

task<> exchange::send_answer(std::optional<std::uint64_t> length, std::string_view body) {
  answered_ = true;
  keeps_alive_ =
      parser_.keep_alive && body_finished_ && length && !server().draining && !is_over_limit;
  if (is_aborted()) co_return;
  const std::string text = answer_text(length, body);
  const bool more = length.value_or(0) > body.size() && head_.method != "HEAD";
  if (co_await client_.write_all(text, more)) co_return;
  client_left_ = true;
  abort();
}

task<> exchange::send_more(std::string_view text) {
  if (!co_await client_.write_all(text)) abort();
}

task<> exchange::send_content(std::shared_ptr<content_reader> content, std::uint64_t length,
                              byte_range range) {
  if (head_.method == "HEAD" || range.size == 0) return send_answer(range.size);
  if (const std::optional<std::string_view> whole = content->in_memory()) {
    server().bytes_sent.fetch_add(range.size, std::memory_order_relaxed);
    return send_from_memory(std::move(content), whole->substr(range.first, range.size));
  }
  if (content->descriptor()) return send_from_file(std::move(content), length, range);
  return send_from_buffers(std::move(content), range);
}

task<> exchange::send_from_memory([[maybe_unused]] std::shared_ptr<content_reader> owner,
                                  std::string_view body) {
  co_await send_answer(body.size(), body);
}

void exchange::advance(byte_range& rest, std::size_t sent_bytes) {
  rest.first += sent_bytes;
  rest.size -= sent_bytes;
  bytes_sent_ += sent_bytes;
  server().bytes_sent.fetch_add(sent_bytes, std::memory_order_relaxed);
}

task<> exchange::send_from_file(std::shared_ptr<content_reader> content, std::uint64_t length,
                                byte_range rest) {
  const int file = *content->descriptor();
  co_await send_answer(rest.size);
  hot_file_check cache(file, length);
  // After one miss the rest goes to a download thread too.
  bool is_hot = true;
  for (deadline since = deadline_in({}); !is_aborted();) {
    is_hot = is_hot && cache.is_hot_at(rest.first);
    const std::optional<io_result> cached =
        is_hot ? client_.io().send_cached(file, rest.first, rest.size) : std::nullopt;
    is_hot = cached.has_value();
    io_result sent = cached.value_or(io_result{});
    if (!is_hot) sent = co_await send_on_worker(content, rest);
    advance(rest, sent.size);
    if (rest.size == 0) break;
    if (sent.size > 0) since = deadline_in({});
    if (server().draining || client_.write_failed(sent.status, since)) co_return abort();
    co_await client_.wait_for_socket(sent.size > 0 ? io_status::want_write : sent.status,
                                     since + settings().body_timeout);
  }
}

task<io_result> exchange::send_on_worker(std::shared_ptr<content_reader> content, byte_range rest) {
  // If the worker's actor crashes, the work may outlive this request. So it owns all that it uses.
  const auto sent = std::make_shared<io_result>();
  const auto send = [owner = client_.shared_from_this(), &io = client_.io(), content, rest, sent] {
    *sent = send_for_one_turn(io, *content->descriptor(), rest);
  };
  client_.is_lent_to_worker = true;
  co_await run_download(send);
  client_.is_lent_to_worker = false;
  co_return *sent;
}

task<> exchange::send_from_buffers(std::shared_ptr<content_reader> content, byte_range rest) {
  // Read before the header goes out, so that a store that fails at once gives a proper error.
  bytes piece = co_await read_content(content, rest);
  co_await send_answer(rest.size);
  for (deadline since = deadline_in({}); rest.size > 0 && !is_aborted();) {
    if (piece.view.empty()) {
      piece = {};
      piece = co_await read_content(content, rest);
    }
    const io_result sent = client_.io().write(piece.view, false);
    piece.view.remove_prefix(sent.size);
    advance(rest, sent.size);
    if (sent.size > 0) {
      since = deadline_in({});
      continue;
    }
    if (server().draining || client_.write_failed(sent.status, since)) co_return abort();
    const bool is_stalled = has_passed(since + stalled_buffer_timeout);
    if (is_stalled) piece = {};
    co_await client_.wait_for_socket(
        sent.status, since + (is_stalled ? settings().body_timeout : stalled_buffer_timeout));
  }
}

}  // namespace berth::http::http1
