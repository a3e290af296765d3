#pragma once

#include <boost/core/noncopyable.hpp>
#include "io/http/fields/range.hpp"
#include "io/http/server_state.hpp"
#include "io/http/waiter.hpp"

namespace berth {
class content_reader;
}

namespace berth::http {

/// The other end of a connection, which is the client or a proxy.
struct peer_info {
  std::string address;
  std::uint16_t port = 0;
  bool is_trusted_proxy = false;
};

/// One request, its body and its answer, in any version of HTTP. Handlers see only this class, and
/// each version implements the virtual functions. A bad request causes an exception.
class stream : boost::noncopyable {
 public:
  virtual ~stream();

  server_state& server() const { return server_; }
  const options& settings() const { return server_.settings; }
  const peer_info& peer() const { return peer_; }
  http::waiter& waiter() const { return waiter_; }

  const request_head& head() const { return head_; }
  std::optional<std::string_view> header(std::string_view name) const {
    return head_.fields.find(name);
  }
  /// `path` returns the path still percent-encoded. `parameters` returns the decoded query.
  std::string_view path() const;
  header_list parameters() const;
  const std::string& id() const { return id_; }
  std::string base_url() const;
  std::string client_address() const;
  /// Who sends the request, with the credential from the `Authorization` header.
  caller who() const;

  /// Returns the next bytes of the body as soon as there are any. Returns none at the body's end,
  /// or when someone sets `stop` and wakes the waiter.
  virtual task<bytes> read_body(const bool& stop) = 0;
  /// Reads a whole body into memory, before anyone is authorized. Like a header, it has one
  /// deadline and counts against the server's budget for long requests.
  task<std::string> read_small_body(std::size_t max_bytes);
  /// Whether the body has no bytes. If its size is unknown, this consumes its first bytes.
  task<bool> body_is_empty();
  /// Says at which offset of its file the body begins, so that its bytes are aligned for the disk.
  void place_body_at(std::uint64_t offset) { body_offset_ = offset; }
  std::uint64_t bytes_received() const { return bytes_received_; }
  bool body_finished() const { return body_finished_; }
  /// Whether the body stopped before its end, although all that arrived was well formed.
  bool body_broke_off() const { return body_broke_off_; }
  bool client_left() const { return client_left_; }
  virtual const field_set& trailers() const = 0;

  void add_header(std::string_view name, std::string value) {
    answer.headers.emplace_back(name, std::move(value));
  }
  /// Sends a 1xx answer, if the client's version of HTTP has them.
  virtual task<> send_interim(unsigned status, header_list headers) = 0;
  /// Sends `answer`, with a range of stored content as its body. The whole content has `length`
  /// bytes.
  virtual task<> send_content(std::shared_ptr<content_reader> content, std::uint64_t length,
                              byte_range range) = 0;
  /// Sends `answer` without a length. `send_more` adds to its body until the handler returns.
  virtual task<> send_open_answer() = 0;
  virtual task<> send_more(std::string_view text) = 0;
  bool is_answered() const { return answered_; }
  /// Breaks this stream off, even in the middle of its answer. HTTP/1.1 closes the connection.
  void abort() { aborted_ = true; }
  bool is_aborted() const { return aborted_; }

  /// The server sends this when the handler returns, unless the handler has sent it.
  response answer;
  /// The header that names the upload protocol in every answer, such as `Tus-Resumable: 1.0.0`.
  header_view protocol_header;
  /// The kind of request and the upload that it is about, for the log and the metrics.
  std::string_view route = "none";
  upload_id upload;
  /// Whose share of the buffers and the download threads this request uses, once that is known.
  std::string tenant;
  /// The server is running as many requests as it may, so this one is refused unless it is a probe.
  bool is_over_limit = false;

 protected:
  using header_sink = std::function<void(std::string_view name, std::string_view value)>;

  /// A request may hold so many bytes without counting against the budget for long requests.
  static constexpr std::size_t ordinary_header_bytes = 4096;

  stream(server_state& state, http::waiter& its_waiter, const peer_info& its_peer)
      : server_(state), waiter_(its_waiter), peer_(its_peer) {}

  /// Gives the request an id and starts its clock. Call it at the request's first byte.
  void begin();
  void set_head(request_head head);
  /// Counts the bytes that this request holds against the budget, and throws if that is spent.
  void charge(std::size_t held_bytes);
  /// Once `limit` has passed, throws `request_timeout` with `what` and the allowed seconds.
  static void check_deadline(deadline limit, const char* what, duration allowed);
  /// Waits in line for a body buffer. Throws `overloaded` if none comes in time, or `draining`.
  task<buffer_pool::block> wait_for_buffer();
  /// Runs blocking work on a download thread, and throws what it throws. Once the header is out, an
  /// error would cut the body short, so it then waits up to `body_timeout` for room in the queue.
  task<> run_download(std::function<void()> work);
  /// Reads the start of `range` into one buffer, on a download thread.
  task<bytes> read_content(std::shared_ptr<content_reader> content, byte_range range);
  /// Passes `add` each header of the final answer, except those that frame the message.
  void list_answer_headers(const header_sink& add) const;
  bool answer_has_body() const { return answer.status != 204 && answer.status != 304; }
  /// Reports the finished request to `options::observe`.
  void record() const;

  request_head head_;
  std::size_t header_bytes_ = 0;
  std::uint64_t body_offset_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
  bool body_finished_ = false;
  bool body_broke_off_ = false;
  bool client_left_ = false;
  bool answered_ = false;

 private:
  server_state& server_;
  http::waiter& waiter_;
  const peer_info& peer_;
  std::string id_;
  deadline started_;
  std::size_t charged_bytes_ = 0;
  bool aborted_ = false;
};

}  // namespace berth::http
